from pathlib import Path

from launched import CLANG, LAUNCHER, counts, run, take

ROOT = Path(__file__).resolve().parents[3]
Path("main.cpp").write_text("""#include <hip/hip_runtime.h>
extern "C" int count();
__global__ void fill(int *p) { p[threadIdx.x] = 1; }
int main() { fill<<<1, count()>>>(nullptr); }
""")
Path("count.c").write_text("int count(void) { return 64; }\n")
Path("Makefile").write_text("""
app: main.o count.o
\t$(HIPCC) --offload-arch=gfx90a $^ -o $@
main.o: main.cpp
\t+$(HIPCC) --offload-arch=gfx90a -cuid=test $(FLAGS) -c $< -o $@
count.o: count.c
\t$(HIPCC) -c $< -o $@
""")

# The plugin needs a newer clang than this hipcc's.
done = run(["make", "-j2", f"HIPCC={LAUNCHER} hipcc"], plugin=None)
assert done.errors.count("amdgpu-rs setup hipcc") == 1, done
assert "fill" in run([LAUNCHER, "report", "app"]).output
assert counts()["fallbacks"] == {"no plugin": 1, "not HIP": 2}
ours = take("main.o")
# clang 15 leaves folders there.
run(["make", "HIPCC=hipcc", "main.o"], TMPDIR=Path.cwd())
assert ours == take("main.o")

Path("bin").mkdir()
Path("bin/clang++-15").symlink_to(CLANG)
NEWER = {"HIP_CLANG_PATH": Path("bin").absolute(), "HIP_CLANG_INCLUDE_PATH": Path("bin").absolute()}
for expected in 0, 1:
    flags = f"FLAGS=--config='{ROOT}/examples/debian12/hip.cfg'"
    run(["make", "-j2", f"HIPCC={LAUNCHER} hipcc", flags, "main.o"], **NEWER)
    found = counts()
    assert take("main.o") and found["host_hits"] == expected and (found["misses"] == 0) == expected, found
