import random
from pathlib import Path

from llvm_tools import run
from machine import Build

INPUTS = Path(__file__).parent
ROWS = [random.Random(seed).choices(range(1000), k=128) for seed in range(2)]
FIBONACCI = [0, 1, 1, 2, 3, 5, 8]


def reverse(row):
    return row[::-1]


def rotate(row):
    return row[-1:] + row[:-1]


def total(row):
    return [sum(row)] * len(row)


def even(row, depth):
    return [2 * value for value in odd(reverse(row), depth - 1)] if depth else row


def odd(row, depth):
    return [value ^ 5 for value in even(rotate(row), depth - 1)] if depth else row


def check(gpu):
    def expect(kernel, *arguments, gives, **options):
        data = gpu.array(ROWS[0] + ROWS[1])
        gpu.launch(kernel, data, *arguments, groups=2, threads=128, **options)
        assert data.read() == gives(ROWS[0]) + gives(ROWS[1]), kernel

    expect("calls", gives=lambda row: [x + (5, 7, 11)[i % 3] for i, x in enumerate(rotate(reverse(row)))])
    expect("aliased", dynamic_lds=512, gives=lambda row: [reverse(row)[i ^ 65] + 128 for i in range(128)])
    expect("recursion", 5, gives=lambda row: [x + FIBONACCI[i % 7] for i, x in enumerate(even(row, 5))])
    expect("virtuals", gives=lambda row: [x * (x if i % 3 else 3) for i, x in enumerate(row)])
    for index, step in enumerate([reverse, rotate, total]):
        expect("table", index, gives=step)
    for choice, step in enumerate([rotate, total]):
        gpu.launch("choose", choice)
        expect("callChosen", gives=step)
        gpu.launch("isChosen", answer := gpu.array(1))
        assert answer.read() == [choice]

    for prime in (4, 0, 2):
        gpu.launch("count", prime)
    assert (gpu.variable("launches").read(), gpu.variable("history").read()) == ([118], [0, 111, 113, 118])


if __name__ == "__main__":
    for build in (
        Build(),
        Build("gfx942", level=3, version=6, lower="overlay"),
        Build(level=0, version=6),
        Build("gfx942", level=0, lower="strategy=table"),
        Build(lower="strategy=table", flags=("-g",)),
        Build("gfx942", lower="strategy=module"),
        Build(level=1, lower="strategy=hybrid", flags=("-ffunction-sections", "-fdata-sections")),
        Build(route="rdc", version=6),
        Build("gfx942", route="rdc", level=0, lower="strategy=hybrid"),
        Build("gfx942", route="split"),
        Build(route="split", level=0, parts=4, lower="strategy=table"),
    ):
        gpu = build.load(INPUTS / "programs.hip", *[INPUTS / "library.hip"] * (build.route != "clang"))
        check(gpu)
        if build.lower in ("strategy=table", "strategy=module"):
            assert ("amdgcn.lds.offset.table" in run("llvm-nm", gpu.path)) == ("table" in build.lower)

    # The kernel strategy needs each variable to belong to one kernel.
    gpu = Build(lower="strategy=kernel").load(INPUTS / "one_kernel.hip")
    gpu.launch("alone", data := gpu.array(ROWS[0]), threads=128)
    assert data.read() == total(rotate(reverse(ROWS[0])))
