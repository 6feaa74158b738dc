#!/usr/bin/env python3
"""Seeded synthetic modules, each stressing one dimension: workloads.py SHAPE SIZE > module.ll"""

import random
import sys
from collections.abc import Callable, Iterable


class Writer:
    def __init__(self) -> None:
        self.lines = ['target triple = "amdgcn-amd-amdhsa"']
        self.names = 0

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"@{prefix}.{self.names}"

    def buffer(self, words: int) -> str:
        name = self.fresh("lds")
        self.lines.append(f"{name} = internal addrspace(3) global [{words} x i32] poison, align 4")
        return name

    def function(self, buffers: Iterable[str], callees: Iterable[str], work: int, is_kernel: bool = False) -> str:
        name = self.fresh("kernel" if is_kernel else "helper")
        self.lines.append(f"define {'amdgpu_kernel' if is_kernel else 'internal'} void {name}(i32 %w0) noinline {{")
        self.lines += [f"  %w{i + 1} = {'mul' if i % 2 else 'xor'} i32 %w{i}, {2 * i + 3}" for i in range(work)]
        self.lines += [f"  store volatile i32 %w{work}, ptr addrspace(3) {buffer}" for buffer in buffers]
        self.lines += [f"  call void {callee}(i32 %w{work})" for callee in callees]
        self.lines += ["  ret void", "}"]
        return name


def families(out: Writer, kernels: int, dice: random.Random) -> None:
    """Families of ten kernels, each over its own helpers. Half of the kernels also call one common runtime."""
    runtime = out.function([out.buffer(12), out.buffer(1)], [out.function([], [], 10) for _ in range(30)], 25)
    for done in range(0, kernels, 10):
        helpers: list[str] = []
        for _ in range(14):
            buffers = [out.buffer(dice.choice([1, 16, 64, 256, 512]))] * dice.randrange(2)
            helpers.append(out.function(buffers, dice.sample(helpers, min(len(helpers), 1)), dice.randrange(5, 100)))
        for _ in range(min(10, kernels - done)):
            own = [out.buffer(dice.choice([1, 3, 65, 256])) for _ in range(dice.randrange(3))]
            callees = dice.sample(helpers, 2) + [runtime] * dice.randrange(2)
            out.function(own, callees, dice.randrange(10, 150), is_kernel=True)


def deep(out: Writer, depth: int, dice: random.Random) -> None:
    """One long call chain with a variable every 25 links, which a kernel enters every 100."""
    link: list[str] = []
    for level in range(depth):
        link = [out.function([out.buffer(1)] if level % 25 == 0 else [], link, dice.randrange(2, 7))]
        if level % 100 == 99:
            out.function([], link, 1, is_kernel=True)


def flat(out: Writer, variables: int, dice: random.Random) -> None:
    """A single kernel with many variables."""
    out.function([out.buffer(dice.choice([1, 2, 4])) for _ in range(variables)], [], 1, is_kernel=True)


SHAPES: dict[str, Callable[[Writer, int, random.Random], None]] = {"families": families, "deep": deep, "flat": flat}


def generate(shape: str, size: int) -> str:
    out = Writer()
    SHAPES[shape](out, size, random.Random(size))
    return "\n".join(out.lines) + "\n"


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in SHAPES or not sys.argv[2].isdigit():
        sys.exit(f"{__doc__}\nSHAPE is one of: {', '.join(SHAPES)}")
    sys.stdout.write(generate(sys.argv[1], int(sys.argv[2])))
