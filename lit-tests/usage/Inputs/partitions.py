import json
import os
import subprocess
from pathlib import Path

from advised import HEADER
from llvm_tools import BINDIR, MAJOR, PLUGIN, run
from oracle import by_name, declared_in, expect

Path("k.hip").write_text("""
#define CALLEE __attribute__((device, noinline))
CALLEE int small(int x) { return x + 1; }
CALLEE int other(int x) { return x * x; }
CALLEE int large(int x) { asm volatile("" ::: "v200"); return x * 3; }
CALLEE int column(int x) {
  __shared__ int tile[64][32];
  tile[THREAD][0] = x;
  __builtin_amdgcn_s_barrier();
  return tile[0][THREAD];
}
__attribute__((device)) int (*const table[4])(int) = {small, other, other, small};
KERNEL BOUND(64) by_table(int *p) { *p = table[p[1]](*p); }
KERNEL BOUND(64) by_name(int *p) { *p = large(*p) + large(p[1]) + large(p[2]) + large(p[3]) + large(p[4]); }
KERNEL BOUND(64) first(int *p) { __shared__ volatile int own[9]; own[*p] = column(*p); }
KERNEL BOUND(64) second(int *p) { *p = column(*p); }
""")
device = ["--offload-arch=gfx90a", "--offload-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib"]
run("clang++", *device, "-O2", "-fgpu-rdc", "-include", HEADER, "-c", "k.hip", "-o", "k.bc")


def link(partitions, passes):
    words = [f"{BINDIR}/ld.lld", "-shared", "-plugin-opt=mcpu=gfx90a", f"--load-pass-plugin={PLUGIN}"]
    words += [f"--lto-partitions={partitions}", "k.bc", "-o", "k.co"]
    subprocess.run(words, env=os.environ | {"AMDGPU_RS_PASSES": passes}, check=True)
    return Path("k.co").read_bytes()


def measured(partitions):
    assert link(partitions, "") == link(partitions, "amdgpu-resource-usage<json=r.json>")
    (path,) = Path().glob("r-*.json")
    kernels = by_name(json.loads(path.read_text())["kernels"])
    expect({name: kernel["declared"] for name, kernel in kernels.items()}, declared_in("k.co"), partitions)
    return kernels


def ways(kernel):
    return [conflict["ways"] for conflict in kernel["lds"]["bank_conflicts"]]


whole = measured(1)
# LLVM 23 turns a call through a small table into direct ones.
assert whole["by_table"]["calls"]["known_indirect"] == (MAJOR < 23) and ways(whole["second"])
for partitions in 2, 8:
    split = measured(partitions)
    # Only one partition defines the tables, yet all are analysed with them.
    for name, kernel in whole.items():
        expect((split[name]["calls"], ways(split[name])), (kernel["calls"], ways(kernel)), name, partitions)
# LLVM 22's splitter keeps `large` away from the kernel that calls a pointer, so the figures do differ.
assert MAJOR != 22 or split["by_table"]["declared"]["vgprs"] < whole["by_table"]["declared"]["vgprs"]
