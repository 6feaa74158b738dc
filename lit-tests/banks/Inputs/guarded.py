from findings import HEADER, Compiled
from machine import write
from oracle import expect

SOURCE = """
#define FLIP(columns) { \\
  __shared__ unsigned tile[32][columns]; \\
  int x = 32 * group(), y = 32 * __builtin_amdgcn_workgroup_id_y(); \\
  if (x + (int)X < width && y + (int)Y < height) tile[Y][X] = Y; \\
  sync(); \\
  if (y + (int)X < height && x + (int)Y < width) USE(tile[X][Y]); }
KERNEL flip(int *p, int width, int height) FLIP(32)
KERNEL padded(int *p, int width, int height) FLIP(33)
#define COLUMN __shared__ unsigned s[64 * 32]; KEEP(s)
KERNEL unknown_block(int *p, unsigned n) { COLUMN; if (X < n && X < 64) USE(s[32 * X]); }
KERNEL EXACTLY(64) few_lanes(int *p, unsigned n) { COLUMN; __builtin_assume(n <= 4); if (X < n) USE(s[32 * X]); }
KERNEL EXACTLY(64) by_data(int *p) { COLUMN; if (p[X]) USE(s[32 * X]); }
KERNEL EXACTLY(64) by_stride(int *p, unsigned n) { COLUMN; USE(s[n * X % 2048]); }
"""
compiled = Compiled(write(HEADER + SOURCE, ".hip"), {"flip": [32, 32], "padded": [32, 32]})

(conflict,) = compiled.conflicts("flip")
expect((conflict["ways"], conflict["assumes"]), (32, ["argument 2 (width) = 16384", "argument 3 (height) = 16384"]))
assert "pad its rows from 32 to 33 elements" in conflict["advice"], conflict
expect(compiled.counted_ways("flip", compiled.device.array(1), 16384, 16384, threads=(32, 32)), 32)
expect((compiled.ways("padded"), compiled.reasons("padded")), (1, set()))
expect(compiled.ways("unknown_block"), 32)

# The arguments keep to what the kernel assumes, and are never guessed for an index or for data.
(conflict,) = compiled.conflicts("few_lanes")
expect((conflict["ways"], conflict["bound"], conflict["assumes"]), (4, "at_least", ["argument 2 (n) = 4"]))
expect([compiled.conflicts(name) for name in ("by_data", "by_stride")], [[], []])
