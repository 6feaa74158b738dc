import random
from itertools import accumulate
from pathlib import Path

from machine import Build

VALUES = random.Random(2).choices(range(4096), k=512)
CALLS = ("-fno-inline",)

for build in (
    Build(rocm=True),
    Build("gfx942", lower="overlay", version=6, rocm=True),
    Build("gfx942", flags=CALLS, rocm=True),
    Build(lower="overlay", flags=CALLS, version=6, rocm=True),
    Build(level=0, rocm=True),
):
    gpu = build.load(Path(__file__).with_suffix(".hip"))
    # The three storages add up to 3104 bytes.
    assert (gpu.kernels["sort_scan_reduce"]["lds"] < 3104) == bool(build.lower), gpu.kernels

    rows = [VALUES[:256], VALUES[256:]][: 2 if build.level else 1]
    out = gpu.array(len(rows))
    gpu.launch("sort_scan_reduce", gpu.array(VALUES), out, groups=len(rows), threads=256, stack=8192)
    assert out.read() == [sum(accumulate(sorted(row))) for row in rows]

    keys, sums, total = gpu.array(VALUES), gpu.array(256), gpu.array(1)
    gpu.launch("stages", keys, sums, total, threads=256, stack=8192)
    assert keys.read() == sorted(VALUES)
    assert sums.read() == list(accumulate(sorted(VALUES)[::2], initial=7))[:-1]
    assert total.read() == [sum(sorted(VALUES)[1::2])]
