"""Seeded kernels that work on several buffers in turn. About half have a hazard that forbids sharing."""

import random

LDS = "ptr addrspace(3)"
RELEASE, ACQUIRE = (f'fence syncscope("workgroup") {order}' for order in ("release", "acquire"))
BARE = "call void @llvm.amdgcn.s.barrier()"
SIGNAL, WAIT = "call void @llvm.amdgcn.s.barrier.signal(i32 -1)", "call void @llvm.amdgcn.s.barrier.wait(i16 -1)"
HAZARDS = ["no barrier", "no fences", "window", "again", "loop", "escape", "stagger", "wave stagger", "hidden stagger"]

PRELUDE = f"""
target triple = "amdgcn-amd-amdhsa"
@saved = internal global {LDS} null
declare void @emit(i32) nocallback
define internal void @sync() noinline convergent {{
  {RELEASE}
  {BARE}
  {ACQUIRE}
  ret void
}}
define internal void @put(ptr %to, i32 %value) noinline {{
  store i32 %value, ptr %to
  ret void
}}
define internal i32 @sync_and_get({LDS} %from) noinline convergent {{
  call void @sync()
  %value = load i32, {LDS} %from
  ret i32 %value
}}
"""


class Function:
    def __init__(self, dice):
        self.dice, self.lines, self.names, self.block = dice, [], 0, "entry"
        self.thread = self.value("call i32 @llvm.amdgcn.workitem.id.x()")
        self.wave = self.value(f"lshr i32 {self.thread}, 6")

    def text(self, header):
        return "\n".join([f"define {header}(i32 %two) convergent {{", "entry:", *self.lines, "ret void", "}"])

    def fresh(self):
        self.names += 1
        return f"n{self.names}"

    def value(self, instruction):
        name = f"%{self.fresh()}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def label(self, name):
        self.lines.append(f"{name}:")
        self.block = name

    def cell(self, buffer):
        """A cell that no other wave picks here."""
        index = self.value(f"xor i32 {self.wave}, {self.dice.randrange(4)}")
        return self.value(f"getelementptr i32, {LDS} {buffer}, i32 {index}")

    def write(self, buffer):
        cell, value = self.cell(buffer), self.value(f"add i32 {self.wave}, {self.dice.randrange(10**6)}")
        way = self.dice.randrange(6)
        if way == 0:
            self.lines.append(f"call void @put(ptr {self.value(f'addrspacecast {LDS} {cell} to ptr')}, i32 {value})")
        elif way == 1:
            self.value(f"atomicrmw xchg {LDS} {cell}, i32 {value} monotonic")
        elif way == 2:
            self.lines.append(f"call void @llvm.memset.p3.i32({LDS} {cell}, i8 0, i32 4, i1 false)")
        else:
            self.lines.append(f"store i32 {value}, {LDS} {cell}")

    def read(self, buffer):
        self.lines.append(f"call void @emit(i32 {self.value(f'load i32, {LDS} {self.cell(buffer)}')})")

    def barrier(self):
        forms = [[RELEASE, BARE, ACQUIRE], [RELEASE, SIGNAL, WAIT, ACQUIRE], ["call void @sync()"]]
        self.lines += self.dice.choice(forms)

    def phase(self, buffer):
        self.write(buffer)
        if self.dice.random() < 0.3:
            self.lines.append(
                f"call void @emit(i32 {self.value(f'call i32 @sync_and_get({LDS} {self.cell(buffer)})')})"
            )
            return
        self.barrier()
        if self.dice.random() < 0.3:
            self.only_if(self.value(f"icmp ult i32 {self.wave}, 2"), lambda: self.read(buffer))
        elif self.dice.random() < 0.2:
            spare = self.value(f"getelementptr i32, {LDS} {self.cell(buffer)}, i32 4")
            self.lines.append(
                f"call void @llvm.memcpy.p3.p3.i32({LDS} {spare}, {LDS} {self.cell(buffer)}, i32 4, i1 false)"
            )
        self.read(buffer)

    def only_if(self, condition, body):
        inside, after = self.fresh(), self.fresh()
        self.lines.append(f"br i1 {condition}, label %{inside}, label %{after}")
        self.label(inside)
        body()
        self.lines.append(f"br label %{after}")
        self.label(after)

    def twice(self, body):
        top, latch, after, before = self.fresh(), self.fresh(), self.fresh(), self.block
        self.lines.append(f"br label %{top}")
        self.label(top)
        count = self.value(f"phi i32 [ 1, %{before} ], [ %{latch}.next, %{latch} ]")
        body()
        self.barrier()
        self.lines.append(f"br label %{latch}")
        self.label(latch)
        self.lines.append(f"%{latch}.next = add i32 {count}, 1")
        self.lines.append(f"br i1 {self.value(f'icmp ult i32 {count}, %two')}, label %{top}, label %{after}")
        self.label(after)


def hazardous_gap(kernel, hazard, buffer):
    if hazard == "no fences":
        kernel.barrier()
        kernel.lines += [f"store i32 7, {LDS} {kernel.cell(buffer)}", BARE]
    elif hazard == "window":
        kernel.lines += [RELEASE, SIGNAL]
        kernel.read(buffer)
        kernel.lines += [WAIT, ACQUIRE]
    elif hazard != "no barrier":
        kernel.barrier()


def add_kernel(name, dice, common, out):
    """Returns the kernel's hazard, or None."""
    hazard = dice.choice(HAZARDS) if dice.random() < 0.55 else None
    buffers = [f"@{name}.{index}" for index in range(dice.randint(2, 3))]
    out += [f"{buffer} = internal addrspace(3) global [{dice.choice([8, 12, 32])} x i32] poison" for buffer in buffers]
    kernel = Function(dice)

    if hazard and "stagger" in hazard:
        subject = kernel.thread
        if hazard == "wave stagger":
            subject = kernel.value(f"call i32 @llvm.amdgcn.readfirstlane.i32(i32 {subject})")
        extra = 'call void asm sideeffect "s_barrier", ""()' if hazard == "hidden stagger" else BARE
        kernel.only_if(kernel.value(f"icmp uge i32 {subject}, 128"), lambda: kernel.lines.append(extra))
    if hazard == "escape":
        kernel.lines.append(f"store {LDS} {buffers[0]}, ptr @saved")
    if hazard == "loop":
        kernel.write(buffers[0])
        kernel.barrier()
        kernel.twice(lambda: (kernel.read(buffers[0]), kernel.barrier(), kernel.phase(buffers[1])))
    for buffer in buffers[2 * (hazard == "loop") :]:
        form = dice.randrange(5)
        if form == 0:
            kernel.twice(lambda buffer=buffer: kernel.phase(buffer))
        elif form == 1:
            kernel.only_if(kernel.value("icmp ne i32 %two, 0"), lambda buffer=buffer: kernel.phase(buffer))
        elif form == 2:
            owner = Function(dice)
            owner.phase(buffer)
            out.append(owner.text(f"internal void {buffer}.phase"))
            kernel.lines.append(f"call void {buffer}.phase(i32 %two)")
        else:
            kernel.phase(buffer)
        hazardous_gap(kernel, hazard, buffer)
    if dice.random() < 0.3:
        kernel.lines.append(f"call void {dice.choice(common)}(i32 %two)")
        kernel.barrier()
    if hazard in ("again", "escape"):
        kernel.read(buffers[0] if hazard == "again" else kernel.value(f"load {LDS}, ptr @saved"))
    out.append(kernel.text(f"amdgpu_kernel void @{name}"))
    return hazard


def generate(seed, kernels):
    """The IR, and each kernel's hazard."""
    dice, out, common = random.Random(seed), [PRELUDE], []
    for index in range(3):
        helper = Function(dice)
        helper.phase(f"@common{index}")
        common.append(f"@use_common{index}")
        out += [
            f"@common{index} = internal addrspace(3) global [8 x i32] poison",
            helper.text(f"internal void {common[-1]}"),
        ]
    hazards = {f"k{index}": add_kernel(f"k{index}", dice, common, out) for index in range(kernels)}
    return "\n".join(out) + "\n", hazards
