from hip_programs import INPUTS, ROWS, check, reverse, rotate, total
from llvm_tools import run
from machine import Build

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
