"""Splits seeded random modules.

    random_modules.py link|grouping FOLDER FIRST_SEED LAST_SEED

link      the parts build to the unsplit program, with registers for all that each kernel can reach
grouping  stock's parameters give the grouping of llvm-split
"""

import random
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from linked import TARGET, compare, split
from llvm_tools import opt, run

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


def check_link(seed, folder):
    module, path = Module(seed), folder / "whole.ll"
    r = module.random
    module.add_variables()
    module.add_lds()
    if has_oddities := r.random() < 0.5:
        module.add_oddities()
    ir, lower = module.to_ir(), "amdgpu-lower-module-lds"
    lowerings = [lambda: ir, lambda: ir, lambda: opt(lower, "-S", *TARGET, stdin=ir)]
    path.write_text(r.choice(lowerings)())
    choices = ["max-depth=3", "no-externalize-globals", "no-externalize-address-taken"]
    parameters = [choice for choice in choices if r.random() < 0.25]
    if seed % 2 and "max-depth=3" not in parameters:
        parameters.append("stable")
    _, found, whole = compare(path, split(path, folder / "part", r.randint(2, 4), parameters))
    for kernel in module.kernels:
        reached = module.reached(kernel)
        assert found[kernel.name]["vgprs"] >= max(function.vgprs for function in reached), kernel.name
        if not has_oddities and not any(function.calls_pointer for function in reached):
            # `compare` has judged the LDS, which may be smaller.
            assert found[kernel.name] | {"lds": 0} == whole[kernel.name] | {"lds": 0}, kernel.name


def check_grouping(seed, folder):
    module, path = Module(seed), folder / "whole.ll"
    r = module.random
    module.helpers.append(Function("root", r.choice(LINKAGES), lines=["call void @f7(ptr %p)"]))
    for helper in module.helpers:
        helper.linkage = helper.linkage if r.random() < 0.3 else "internal"
        helper.lines += [f"%q = sdiv i64 {r.randint(1, 9)}, ptrtoint (ptr addrspace(1) @targets to i64)"] * r.randint(
            0, 1
        )
    path.write_text(module.to_ir())
    parts = r.randint(2, 6)
    parameters = [
        f"max-depth={r.choice([0, 1, 8])}",
        f"large-threshold={r.choice([0, 0.5, 1.2, 2])}",
        f"merge-threshold={r.choice([0.1, 0.5, 0.7])}",
    ]
    flags = [f"-amdgpu-module-splitting-{parameter}" for parameter in parameters]
    for old in folder.glob("stock*"):
        old.unlink()
    run("llvm-split", *TARGET, f"-j{parts}", f"-o={folder}/stock", *flags, path)

    def grouping(files):
        groups = (re.findall(r"^define .*?@([\w.]+)", run("llvm-dis", "-o", "-", file), re.M) for file in files)
        return [group for group in groups if group]

    ours, stock = grouping(split(path, folder / "part", parts, parameters)), grouping(sorted(folder.glob("stock*")))
    assert ours == stock, f"{parameters}: {ours}, but stock {stock}"


def main(job, folder, first, last):
    Path(folder).mkdir(exist_ok=True)
    for seed in range(int(first), int(last) + 1):
        print("seed", seed, flush=True)
        {"link": check_link, "grouping": check_grouping}[job](seed, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
