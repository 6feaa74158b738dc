"""What the kernels of machine/Inputs/direct_loads.hip must compute."""

from machine import ROOT

SOURCE, VALUES = ROOT / "lit-tests/machine/Inputs/direct_loads.hip", list(range(100, 164))
RUNS = [
    ("lone", [], [value + 1 for value in VALUES]),
    ("either", [0], [1000 * value + 2 for value in VALUES]),
    ("either", [1], [1000 + value for value in VALUES]),
]


def check(gpu, kernel, arguments, wanted):
    gpu.launch(kernel, gpu.array(VALUES), out := gpu.array(64), *arguments, threads=64)
    assert out.read() == wanted, kernel
