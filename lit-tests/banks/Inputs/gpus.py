from findings import HEADER, Compiled
from llvm_tools import MAJOR
from machine import write

READS = {
    "row": ("unsigned", "X"),
    "pairs": ("unsigned", "X * 2"),
    "column": ("unsigned", "X * 32"),
    "long_column": ("unsigned", "X * 64"),
    "other_half": ("unsigned", "X % 32 + X / 32 * 64"),
    "doubles": ("two", "X * 32"),
    "quads": ("four", "X * 16"),
    # With 64 banks, lanes 0 to 3 are served with 12 to 15 and 20 to 27.
    "quad_groups": ("four", "X % 4 + X / 4 * 16"),
}
SOURCE = write(
    HEADER
    + "".join(
        f"KERNEL EXACTLY(64) {name}() {{ __shared__ {type} s[16384 / sizeof({type})]; KEEP(s); USE(s[{index}]); }}\n"
        for name, (type, index) in READS.items()
    ),
    ".hip",
)


def expect(gpu, ways, is_documented, instruction, flags=()):
    compiled = Compiled(SOURCE, gpu=gpu, flags=flags)
    assert [compiled.ways(name) for name in READS] == ways, (gpu, [compiled.ways(name) for name in READS])
    conflicts = [conflict for name in READS for conflict in compiled.conflicts(name)]
    assert {conflict["bound"] for conflict in conflicts} == {"exact" if is_documented else "at_least"}
    assert compiled.check("row")["documented_gpu"] == is_documented
    assert compiled.conflicts("column")[0]["instruction"] == instruction
    return compiled


for gpu in ("gfx900", "gfx90a", "gfx942"):
    expect(gpu, [1, 2, 32, 32, 1, 16, 8, 2], True, "ds_read_b32")
if MAJOR >= 20:
    expect("gfx950", [1, 2, 32, 64, 2, 32, 16, 4], True, "ds_read_b32")
wave32 = expect("gfx1030", [1, 1, 16, 32, 1, 16, 8, 2], False, "ds_read_b32")
assert wave32.reasons("pairs") == {"phases"} and len(wave32.conflicts("column")[0]["lanes"]["addresses"]) == 32
for gpu in ("gfx1100", "gfx1151", "gfx1201"):
    expect(gpu, [1, 2, 32, 32, 1, 16, 8, 2], True, "ds_load_b32")
expect("gfx1100", [1, 2, 32, 32, 1, 16, 8, 2], False, "ds_load_b32", flags=("-mwavefrontsize64",))
