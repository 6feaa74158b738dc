import shutil
from pathlib import Path

from cached import HEADER, compile, entries, hip
from llvm_tools import PLUGIN, opt

SOURCE = "KERNEL a(int *p) { static SHARED volatile int s; s = *p; }\nKERNEL b(int *p) { *p = 2; }\n"


def check(build, source, reason, *flags, **variables):
    done = build(source, *flags, **variables)
    assert "the cache is not used, because " in done.errors and reason in done.errors, done.errors
    assert done.bytes == build(source, *flags, cache=None, **variables).bytes
    assert not entries()


Path("bytes.bin").write_text("1234")
check(hip, SOURCE, "writes neither an object", "-S")
check(hip, SOURCE, "writes neither an object", "-emit-llvm", "-S")
check(hip, SOURCE, "writes neither an object", "-save-temps")
check(hip, SOURCE, "-opt-record-", "-foptimization-record-file=remarks.yaml")
check(hip, SOURCE, "-fmerge-functions", "-Xclang=-fmerge-functions")
check(hip, SOURCE, "-fprofile-instrument", "-c", "-Xclang=-fprofile-instrument=llvm")
check(hip, SOURCE, "-print-after", "-mllvm=-print-after=sroa")
check(hip, SOURCE, "bytes.bin names a file", "-mllvm=-internalize-public-api-file=bytes.bin")
Path("gpu=gfx90a").mkdir()
for name in ["gpu=gfx90a/inlining", "a=b,c:d"]:
    Path(name).write_text("source.hip:4:1: 'f' inlined into 'a' at callsite a:1:1;\n")
    check(hip, SOURCE, f"{name} names a file", f"-mllvm=-cgscc-inline-replay={name}")
    apart = ["-mllvm", "-cgscc-inline-replay", "-mllvm", name]
    check(hip, SOURCE, "names a file", *(f"-Xclang={word}" for word in apart))
    # No table has this option.
    check(hip, SOURCE, f"{name} names a file", f"-mllvm=-hotcoldsplit-cold-section-name={name}")
check(hip, SOURCE, "the other plugin", f"-fpass-plugin={shutil.copy(PLUGIN, Path('other.so').absolute())}")
check(hip, SOURCE, "annotate> needs the whole module", PASSES="amdgpu-resource-usage<annotate>")
check(hip, SOURCE + 'KERNEL c() { asm volatile(".incbin \\"bytes.bin\\""); }', "its assembly reads a file")
Path("other.so").unlink()

LDS = (
    HEADER
    + """@v = internal addrspace(3) global i32 poison
define amdgpu_kernel void @k() ATTRIBUTE {
  store volatile i32 1, ptr addrspace(3) @v
  ret void
}"""
)
check(compile, opt("amdgpu-lower-module-lds", "-S", stdin=LDS.replace("ATTRIBUTE", "")), "already lowered")
check(compile, LDS.replace("ATTRIBUTE", "sanitize_address"), "the address sanitizer")

# Folders that are named like the values of the usual flags are no obstacle.
for name in ["gfx90a", "amdgcn-amd-amdhsa", "x86-64", "hip", "pic", "hidden", "none", "gdb", "2", "5", "19"]:
    Path(name).mkdir()
assert hip(SOURCE, "-g", "-MD", "-std=c++17", "-mllvm=-amdgpu-unroll-runtime-local", cache="usual").counts == (0, 3)

TIED = """DEVICE int target(int x) { return x; } DEVICE int (*pointer)(int) = target;
KERNEL first(int *p) { *p = pointer(1); } KERNEL second(int *p) { *p = pointer(2); } KERNEL third() {}"""
done = hip(TIED)
assert done.counts == (0, 3)
assert (
    "'first' and 1 other kernel are compiled as one unit, because they take or may call the address of 'target(int)'"
    in done.errors
)
