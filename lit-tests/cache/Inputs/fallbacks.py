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

assert hip(SOURCE, cache="").errors == "" and not Path("cache", "entries-0").exists()
for variable, value in [("JOBS", "many"), ("CACHE_SIZE", "-1")]:
    done = hip(SOURCE, may_fail=True, **{variable: value})
    assert done.status == 1 and f"AMDGPU_RS_{variable}: '{value}' is not" in done.errors, done.errors

TIED = """DEVICE int target(int x) { return x; } DEVICE int (*pointer)(int) = target;
KERNEL first(int *p) { *p = pointer(1); } KERNEL second(int *p) { *p = pointer(2); } KERNEL third() {}"""
done = hip(TIED)
assert done.counts == (0, 3)
assert (
    "'first' and 1 other kernel are compiled as one unit, because they take or may call the address of 'target(int)'"
    in done.errors
)
