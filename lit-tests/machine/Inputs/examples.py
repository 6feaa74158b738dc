import math
import random
from collections import Counter

from machine import ROOT, Build

EXAMPLES, BLOCK = ROOT / "examples", 256
dice = random.Random(1)
ROWS = [[dice.randrange(4096) / 4096 for _ in range(BLOCK)] for _ in range(2)]
FLAT = ROWS[0] + ROWS[1]


def close(array, wanted):
    found = array.read()
    assert all(math.isclose(a, b, rel_tol=1e-5) for a, b in zip(found, wanted, strict=True)), (found, wanted)


def entropy(row):
    return -sum(count / BLOCK * math.log2(count / BLOCK) for count in Counter(int(x * 1024) for x in row).values())


def statistics(gpu):
    def run(kernel, *more):
        rows = gpu.array(FLAT, "f")
        gpu.launch(kernel, rows, *more, groups=len(ROWS), threads=BLOCK)
        return more[0] if more else rows

    close(run("softmax"), [math.exp(x) / total for row in ROWS for total in [sum(map(math.exp, row))] for x in row])
    assert run("sortRows").read() == sorted(ROWS[0]) + sorted(ROWS[1])
    close(run("trimmedMean", gpu.array(2, "f")), [sum(sorted(row)[64:192]) / 128 for row in ROWS])
    close(run("entropy", gpu.array(2, "f")), map(entropy, ROWS))


def multiply(gpu, name, format, tile, groups):
    n = 16 * tile * groups
    a, b = ([dice.randrange(-9, 10) for _ in range(n * n)] for _ in range(2))
    product = gpu.array(n * n, format)
    gpu.launch(name, gpu.array(a, format), gpu.array(b, format), product, n, groups=(groups, groups), threads=256)
    rows, columns = [a[i * n : i * n + n] for i in range(n)], [b[i::n] for i in range(n)]
    assert product.read() == [sum(map(int.__mul__, row, column)) for row in rows for column in columns]


def usage(gpu):
    multiply(gpu, "_Z8multiplyIfLi2ELi16EEvPT_S1_S1_i", "f", tile=2, groups=2)
    multiply(gpu, "_Z8multiplyIfLi8ELi8EEvPT_S1_S1_i", "f", tile=8, groups=1)
    multiply(gpu, "_Z8multiplyIdLi4ELi32EEvPT_S1_S1_i", "d", tile=4, groups=1)

    width, bits = BLOCK + 8, gpu.array(2, "f")
    image = [dice.randrange(4096) / 4096 for _ in range(4 * width)]
    gpu.launch("_Z7denoisePfS_i", gpu.array(image, "f"), bits, 3, groups=2, threads=BLOCK)
    windows = [
        [sorted(image[(y + i // 3) * width + x + i % 3] for i in range(9)) for x in range(BLOCK)] for y in (0, 1)
    ]
    close(bits, [entropy([window[4] for window in row]) for row in windows])

    runs = [FLAT[start : start + 5] for start in range(0, 500, 5)]
    for method, wanted in enumerate([[run[0] for run in runs], [sorted(run)[2] for run in runs]]):
        out = gpu.array(100, "f")
        gpu.launch("_Z9summarizePfS_ii", gpu.array(FLAT, "f"), out, 5, method, groups=2, threads=50)
        assert out.read() == wanted


statistics(Build(rocm=True).load(EXAMPLES / "kernels.hip"))
statistics(Build("gfx942", level=0, version=6, rocm=True).load(EXAMPLES / "kernels.hip"))
for build in (Build("gfx942", route="rdc", lower="overlay", rocm=True), Build(route="split", version=6, rocm=True)):
    statistics(build.load(EXAMPLES / "kernels.hip", EXAMPLES / "block.hip"))
usage(Build(rocm=True).load(EXAMPLES / "usage.hip"))
usage(Build("gfx942", level=3, lower="overlay", rocm=True).load(EXAMPLES / "usage.hip"))
