import json

from findings import HEADER, Compiled
from llvm_tools import opt
from machine import Build, write

SOURCE = write(
    HEADER
    + """
extern __shared__ unsigned given[];
static OUTLINED void shared_callee() {
  __shared__ unsigned inner[512]; KEEP(inner);
  USE(inner[X * 8]);
  USE(given[X * 2]);
}
KERNEL EXACTLY(64) one() { shared_callee(); }
KERNEL EXACTLY(64) other(unsigned a) {
  __shared__ unsigned before[300], after[1100]; KEEP(before); KEEP(after);
  USE(before[X * 4]);
  USE(after[X * 16 + a - 1]);
  shared_callee();
}
KERNEL EXACTLY(64) swapped(const unsigned *table, unsigned n) {
  __shared__ unsigned ping[2048], pong[2048]; KEEP(ping); KEEP(pong);
  USE(ping[X * 32]);
  USE(pong[X * 16]);
  unsigned *now = ping, *next = pong;
  ROLLED for (unsigned round = 0; round < n; ++round) {
    USE(now[table[X]]);
    unsigned *last = now; now = next; next = last;
  }
}
KERNEL EXACTLY(64) either(unsigned a) {
  __shared__ unsigned left[2048], right[2048]; KEEP(left); KEEP(right);
  USE((a ? left : right)[X * 8]);
}
KERNEL EXACTLY(64) reversed(int a) {
  __shared__ unsigned low[4096], high[2048]; KEEP(low); KEEP(high);
  USE(high[a - (int)X * 32]);
  USE(low[a - (int)X * 16]);
}
KERNEL EXACTLY(64) behind(int a) {
  __shared__ unsigned low[4096], high[2048]; KEEP(low); KEEP(high);
  USE(high[a + (int)X * 8 - 1]);
  USE(low[a + (int)X * 4 - 1]);
}
KERNEL EXACTLY(64) looping(int a) {
  __shared__ unsigned low[4096], high[2048]; KEEP(low); KEEP(high);
  ROLLED for (int i = a; i < 2 * a; ++i) {
    USE(high[i - (int)X * 8]);
    USE(low[i - (int)X * 4]);
  }
}
KERNEL EXACTLY(64) far_behind(int a) {
  __shared__ unsigned low[4096], high[2048]; KEEP(low); KEEP(high);
  USE(high[a + (int)X * 8 - 1000]);
}
KERNEL EXACTLY(64) phases(unsigned *p) {
  __shared__ unsigned early[1024], late[1024];
  early[X] = p[X];
  sync();
  p[X] = early[X * 16 % 64];
  sync();
  late[X * 4] = p[X];
  sync();
  p[X] = late[4 * (63 - X)];
}
""",
    ".hip",
)


def names(compiled, kernel):
    def short(variable):
        return sorted(name.split("::")[-1] for name in variable.split(" or "))

    return [(one["ways"], *short(one["variable"])) for one in compiled.conflicts(kernel)]


for lower in ("strategy=packed", "strategy=table", "strategy=module", "strategy=hybrid", "overlay"):
    compiled = Compiled(SOURCE, lower=lower)
    assert names(compiled, "one") == [(8, "inner"), (2, "given")], (lower, names(compiled, "one"))
    assert names(compiled, "other") == [(16, "after"), (8, "inner"), (4, "before"), (2, "given")], names(
        compiled, "other"
    )
    assert names(compiled, "phases") == [(4, "late"), (4, "late"), (2, "early")], (lower, names(compiled, "phases"))
    assert names(compiled, "either") == [(8, "left", "right")], names(compiled, "either")
    # Without the unknown part, these lanes lie in the variable before theirs.
    for kernel, ways in (("reversed", 32), ("behind", 8), ("looping", 8)):
        assert names(compiled, kernel) == [(ways, "high"), (ways // 2, "low")], (lower, names(compiled, kernel))
    # The access that is not known may be to either variable, so no remedy can be checked.
    assert [one["remedies"] for one in compiled.conflicts("swapped")] == [[], []]
    assert compiled.counted_ways("other", 1, threads=64, dynamic_lds=512) == 16
assert all(variable["shares_with"] for variable in compiled.kernels["phases"]["lds"]["variables"])

# The lanes suggest one variable, and the pointer that they start from another.
compiled = Compiled(SOURCE)
assert names(compiled, "far_behind") == [(8, "high", "low")], names(compiled, "far_behind")

# Without our lowering, the back end lays the variables out.
bitcode = Build(plugin=False).clang(SOURCE, "-emit-llvm", "-c", output=".bc")
report = json.loads(opt("amdgpu-resource-usage<json=->", "-mcpu=gfx90a", "-disable-output", bitcode))
compiled.kernels = {kernel["name"]: kernel for kernel in report["kernels"]}
assert names(compiled, "other") == [(16, "after"), (8, "inner"), (4, "before"), (2, "given")], names(compiled, "other")

# Only lines tell apart variables that share bytes.
blind = names(Compiled(SOURCE, lower="overlay", flags=()), "phases")
assert blind == [(ways, "early", "late") for ways in (4, 4, 2)], blind
