"""Seeded modules that report, when run, every LDS address that they compute."""

import os
import random
from dataclasses import dataclass

SEEDS = range(int(os.environ.get("TEST_SEEDS", "30")))

# Type, size and natural alignment.
TYPES = [
    ("i8", 1, 1),
    ("i16", 2, 2),
    ("[3 x i8]", 3, 1),
    ("float", 4, 4),
    ("[3 x i16]", 6, 2),
    ("i64", 8, 8),
    ("[9 x i8]", 9, 1),
    ("[3 x i32]", 12, 4),
    ("{ i64, i8 }", 16, 8),
    ("[5 x double]", 40, 8),
    ("[64 x i32]", 256, 4),
    ("[257 x i32]", 1028, 4),
]


@dataclass
class Variable:
    name: str
    size: int
    align: int


class Module:
    def __init__(self, seed):
        dice = self.dice = random.Random(seed)
        self.variables, self.lines = [], ['target triple = "amdgcn-amd-amdhsa"']
        for index in range(dice.randint(2, 12)):
            self.add_variable(f"{dice.choice('abc')}{index}")
        self.helpers = [f"helper{index}" for index in range(dice.randint(1, 9))]
        self.kernels = [f"{dice.choice('kq')}{index}" for index in range(dice.randint(1, 6))]
        self.tangled = dice.random() < 0.5
        self.table, self.slots = (dice.choices(self.helpers, k=2) for _ in range(2))
        if self.tangled:
            self.lines.append(f"@table = internal constant [2 x ptr] [ptr @{self.table[0]}, ptr @{self.table[1]}]")
            self.lines.append(f"@slots = global [2 x ptr] [ptr @{self.slots[0]}, ptr @{self.slots[1]}]")
        self.functions = self.helpers + self.kernels
        for name in dice.sample(self.functions, len(self.functions)):
            self.add_function(name)
        self.lines += [
            "declare i1 @enter(i32) nocallback",
            "declare void @leave() nocallback",
            "declare void @probe(i32, i32) nocallback",
            'attributes #0 = { noinline "amdgpu-no-lds-kernel-id" }',
        ]
        self.ir = "\n".join(self.lines) + "\n"

    def add_variable(self, name):
        ty, size, natural = ("[0 x i32]", 0, 4) if self.dice.random() < 0.12 else self.dice.choice(TYPES)
        align = self.dice.choice([None, None, natural, natural * 2, 32])
        is_declared = size == 0 or self.dice.random() < 0.1
        body = f"external addrspace(3) global {ty}" if is_declared else f"internal addrspace(3) global {ty} poison"
        self.lines.append(f"@{name} = {body}" + (f", align {align}" if align else ""))
        self.variables.append(Variable(name, size, align or natural))

    def add_function(self, name):
        dice, is_kernel = self.dice, name in self.kernels
        named = dice.sample(range(len(self.variables)), dice.randint(0, 2))
        self.lines += [
            f"define {'amdgpu_kernel' if is_kernel else 'internal'} void @{name}() #0 {{",
            "entry:",
            f"  %first = call i1 @enter(i32 {self.functions.index(name)})",
            "  switch i1 %first, label %done [ i1 true, label %work ]",
            "work:",
        ]
        pointers = {index: f"ptr addrspace(3) @{self.variables[index].name}" for index in named}
        self.lines += [f"  %p{i} = phi ptr addrspace(3) [ {p.split()[-1]}, %entry ]" for i, p in pointers.items()]
        for index, pointer in pointers.items():
            self.lines.append(f"  %a{index} = ptrtoint ptr addrspace(3) %p{index} to i32")
            shifted = f"ptrtoint (ptr addrspace(3) getelementptr (i8, {pointer}, i32 1) to i32)"
            forms = [f"%a{index}", f"ptrtoint ({pointer} to i32)", f"sub (i32 {shifted}, i32 1)"]
            self.lines += [f"  call void @probe(i32 {index}, i32 {form})" for form in dice.sample(forms, 2)]
        for callee in dice.choices(self.helpers, k=dice.randint(0, 3 if is_kernel else 1)):
            self.lines.append(f"  call void @{callee}() #0")
        if self.tangled and dice.random() < 0.15:
            self.lines.append('  call void asm sideeffect "", ""()')
        for holder in ("table", "slots") if self.tangled else ():
            for slot in range(2 if dice.random() < 0.15 else 0):
                address = f"getelementptr (ptr, ptr @{holder}, i32 {slot})"
                self.lines += [f"  %{holder}{slot} = load ptr, ptr {address}", f"  call void %{holder}{slot}()"]
        self.lines += ["  br label %done", "done:", "  call void @leave()", "  ret void", "}"]
