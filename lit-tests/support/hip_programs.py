"""What the kernels of machine/Inputs/programs.hip must compute."""

import random

from machine import ROOT

INPUTS = ROOT / "lit-tests/machine/Inputs"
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
