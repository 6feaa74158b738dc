"""Seeded modules whose kernels share functions and variables of every linkage."""

import random
from dataclasses import dataclass, field

LINKAGES = ["internal"] * 4 + ["private", "", "hidden", "linkonce_odr", "weak_odr hidden", "weak"]


@dataclass
class Function:
    name: str
    linkage: str
    is_kernel: bool = False
    vgprs: int = 0
    attributes: str = "noinline norecurse"
    callees: list = field(default_factory=list)
    calls_pointer: bool = False
    lines: list = field(default_factory=list)

    def to_ir(self):
        convention = "amdgpu_kernel" if self.is_kernel else ""
        head = f"define {self.linkage} {convention} void @{self.name}(ptr %p) {self.attributes} {{"
        clobber = [f'call void asm sideeffect "", "~{{v{self.vgprs - 1}}}"()'] if self.vgprs else []
        return "\n  ".join([head, *clobber, *self.lines, "ret void"]) + "\n}"


class Module:
    """Each function calls only later ones, and no pointer's target calls a pointer, so nothing recurses."""

    def __init__(self, seed):
        self.random = r = random.Random(seed)
        self.globals = []
        linkages = ["", "protected", "weak_odr protected"]
        self.kernels = [Function(f"k{n}", r.choice(linkages), True, attributes="") for n in range(r.randint(2, 8))]
        self.helpers = [Function(f"f{n}", r.choice(LINKAGES), vgprs=r.randint(33, 120)) for n in range(14)]
        self.targets = r.sample(self.helpers[9:], r.randint(0, 3))
        for number, helper in enumerate(self.helpers):
            self.call(r.choice(self.kernels + self.helpers[:number]), helper)
            for caller in r.sample(self.kernels + self.helpers[:number], r.randint(0, 1)):
                self.call(caller, helper)
        for function in self.functions():
            function.lines += ["store volatile i32 0, ptr %p"] * r.choice([0, 1, 3, 9])
        for function in self.kernels + self.helpers[:9]:
            if r.random() < 0.08:
                function.calls_pointer = True
                function.lines.append("call void %p(ptr %p)")
        entries = ", ".join(f"ptr @{target.name}" for target in self.targets)
        self.globals.append(f"@targets = protected addrspace(1) global [{len(self.targets)} x ptr] [{entries}]")

    def functions(self):
        return self.kernels + self.helpers

    def call(self, caller, callee, name=None):
        caller.callees.append(callee)
        caller.lines.append(f"call void @{name or callee.name}(ptr %p)")

    def add_variables(self):
        r = self.random
        for n in range(6):
            kind, length = r.choice(["global", "constant", "unnamed_addr constant"]), r.choice([1, 4, 400])
            unnamed, _, kind = kind.rpartition(" ")
            linkage = r.choice(["internal", "private", "protected", "linkonce_odr hidden", "weak"])
            self.globals.append(f"@g{n} = {linkage} {unnamed} addrspace(1) {kind} [{length} x i32] zeroinitializer")
            uses = [f"load volatile i32, ptr addrspace(1) @g{n}", f"store volatile ptr addrspace(1) @g{n}, ptr %p"]
            for function in r.sample(self.functions(), r.randint(1, 3)):
                function.lines.append(uses[r.random() < 0.3])

    def add_lds(self):
        r = self.random
        for n in range(r.randint(1, 8)):
            size, align = r.choice([1, 3, 4, 6, 20, 100, 1024]), r.choice([1, 4, 16])
            self.globals.append(f"@lds{n} = internal addrspace(3) global [{size} x i8] poison, align {align}")
            for function in r.sample(self.kernels + self.helpers[:9], r.randint(1, 3)):
                function.lines.append(f"store volatile i8 1, ptr addrspace(3) @lds{n}")
        if r.random() < 0.3:
            self.globals.append("@dynamic = external addrspace(3) global [0 x i32]")
            r.choice(self.helpers[:9]).lines.append("store volatile i8 1, ptr addrspace(3) @dynamic")

    def add_oddities(self):
        r = self.random
        for helper in r.sample(self.helpers, 2):
            linkage = r.choice(["internal", "hidden", "weak"])
            self.globals.append(f"@{helper.name}.alias = {linkage} alias void (ptr), ptr @{helper.name}")
            self.call(r.choice(self.kernels), helper, f"{helper.name}.alias")
        odr = [helper for helper in self.helpers if "odr" in helper.linkage]
        for helper in self.helpers:
            if helper in odr[:2]:
                helper.attributes += " comdat($group)"
            elif r.random() < 0.1:
                helper.attributes = "alwaysinline norecurse"
        self.globals.append("$group = comdat any")

    def to_ir(self):
        functions = self.random.sample(self.functions(), len(self.functions()))
        return "\n".join(['target triple = "amdgcn-amd-amdhsa"', *self.globals, *(f.to_ir() for f in functions), ""])

    def reached(self, kernel):
        found = [kernel]
        for function in found:
            below = function.callees + (self.targets if function.calls_pointer else [])
            found += {callee.name: callee for callee in below if callee not in found}.values()
        return found
