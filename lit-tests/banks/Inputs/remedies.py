import re
from dataclasses import dataclass

from findings import HEADER, Compiled
from machine import write


@dataclass
class Case:
    """In `body`, AT(...) is an element of the array."""

    type: str
    sizes: list
    block: list
    body: str

    def source(self, name, advice=""):
        """Follows the advice to the letter."""
        *outer, last = self.sizes
        index = "[r][c]" if outer else "[i]"
        if padded := re.match(r"pad its rows from (\d+) to (\d+) elements", advice):
            assert int(padded[1]) == last
            last = int(padded[2])
        elif replaced := re.match(r"replace each \[r\]\[c\] by (\[r\]\[.*\])", advice):
            index = replaced[1]
        elif advice:
            index = "[" + re.search(r"replace each index i by (.*?) \((leaves|no more|\d+ B)", advice)[1] + "]"
            if advice.startswith("pad"):
                last = int(re.match(rf"pad it from {last} to (\d+) elements, and ", advice)[1])
        parameters = ", ".join(f"unsigned {name}" for name in ["i", "rc", "prc"][len(outer)])
        index = f"[p]{index}" if len(outer) == 2 else index
        return f"""KERNEL {name}(unsigned a) {{
  __shared__ {self.type} array{"".join(f"[{size}]" for size in [*outer, last])}; KEEP(array);
  auto AT = []({parameters}) -> {self.type} & {{ return array{index}; }};
  {self.body}
}}
"""


TRANSPOSE = "ROLLED for (unsigned j = 0; j < 32; j += 8) AT(Y + j, X) = X; sync();"
TRANSPOSE += "ROLLED for (unsigned j = 0; j < 32; j += 8) USE(AT(X, Y + j));"
CASES = {
    "transpose": Case("unsigned", [32, 32], [32, 8], TRANSPOSE),
    "column": Case("unsigned", [64, 32], [64], "USE(AT(X, a % 32)); USE(AT(a % 64, X % 32));"),
    "doubles": Case("two", [64, 16], [64], "USE(AT(X, a % 16));"),
    "quads": Case("four", [64, 8], [64], "USE(AT(X, a % 8));"),
    "halves": Case("unsigned short", [64, 64], [64], "USE((unsigned)AT(X, 5));"),
    "blocked": Case(
        "unsigned", [2048], [256], "USE(AT(X)); ROLLED for (unsigned j = 0; j < 8; ++j) USE(AT(X * 8 + j));"
    ),
    "tree": Case(
        "unsigned",
        [256],
        [128],
        "ROLLED for (unsigned s = 1; s < 256; s *= 2) if (2 * s * X < 256) USE(AT(2 * s * X));",
    ),
    # One more word a row would put the whole of this diagonal in one bank.
    "diagonal": Case("unsigned", [32, 32], [32], "USE(AT(X, 0)); USE(AT(X, 31 - X));"),
    # The index of a row starts again in each plane, so a swizzle by it cannot part the planes.
    "planes": Case("unsigned", [8, 4, 32], [32], "USE(AT(X / 4, X % 4, 0));"),
    "deep": Case("unsigned", [2, 32, 32], [64], "USE(AT(X / 32, X % 32, a % 32));"),
    # 8 KiB is the most that leaves 8 waves.
    "costly": Case("unsigned", [64, 32], [256], "USE(AT(X % 64, 1));"),
}
REFUSED = Case("unsigned", [64, 32], [64], "USE(AT(X, 0)); USE(AT(AT(0, X % 32) % 64, 0));")


def compile(kernels):
    source = "".join(case.source(name, advice) for name, (case, advice) in kernels.items())
    return Compiled(write(HEADER + source, ".hip"), {name: case.block for name, (case, _) in kernels.items()})


before = compile({name: (case, "") for name, case in (CASES | {"refused": REFUSED}).items()})
(refused,) = before.conflicts("refused")
assert not refused["remedies"] and "another access" in refused["advice"], refused

trials = {}
for name in CASES:
    conflict = before.conflicts(name)[0]
    print(name, conflict["ways"], conflict["advice"])
    for remedy, advice in zip(conflict["remedies"], conflict["advice"].split(", or "), strict=True):
        trials[f"{name}_{remedy['kind']}"] = name, remedy, advice
assert {"transpose_padding", "transpose_swizzle", "deep_swizzle", "costly_padding"} <= set(trials)

after = compile({trial: (CASES[name], advice) for trial, (name, _, advice) in trials.items()})
for trial, (name, remedy, _) in trials.items():
    old, new = before.kernels[name], after.kernels[trial]
    for a in (0, 3, 37):
        ways = [
            built.counted_ways(kernel, a, threads=CASES[name].block)
            for built, kernel in ((before, name), (after, trial))
        ]
        assert ways[0] > remedy["ways"] >= ways[1], (trial, remedy, ways)
    assert new["declared"]["lds_bytes"] - old["declared"]["lds_bytes"] == remedy["added_bytes"], (trial, remedy)
    assert new["occupancy"]["waves"] == remedy["waves"], (trial, remedy)
assert "256 B more, 7 waves instead of 8" in trials["costly_padding"][2]

# Four arrays, and a loop that repeats every access.
PLANES = """KERNEL planes(double *p) {
  __shared__ double m[16][ROW], a[16][ROW], b[16][ROW], c[16][ROW];
  m[Y][X] = p[16 * Y + X];
  ROLLED for (int plane = 1; plane <= 16; ++plane) {
    double *q = p + 1024 * plane + 16 * Y + X, sum = 0;
    a[Y][X] = q[0], b[Y][X] = q[256], c[Y][X] = q[512];
    sync();
    _Pragma("unroll") for (int k = 0; k < 16; ++k)
      sum += m[X][k] * (a[Y][k] + b[Y][k] * c[Y][k]) + m[Y][k] * (a[k][X] + b[k][X] * c[k][X]);
    q[0] = sum;
    sync();
  }
}
KERNEL EXACTLY(32) full() { __shared__ unsigned tile[512][32]; KEEP(tile); USE(tile[X][0]); }
"""
compiled = Compiled(write(HEADER + PLANES.replace("ROW", "16"), ".hip"), {"planes": [16, 16]})
assert compiled.ways("planes") > 2 and all(one["remedies"] for one in compiled.conflicts("planes"))
assert [remedy["kind"] for remedy in compiled.conflicts("full")[0]["remedies"]] == ["swizzle"]
