import re
import shutil
import subprocess
from pathlib import Path

from cached import environment, hip, write
from emulator import Device
from linked import symbols
from llvm_tools import BINDIR, PLUGIN, run

SOURCE = """
#define TID __builtin_amdgcn_workitem_id_x()
DEVICE int total = 5;
DEVICE int unused_variable;
static DEVICE int calls;
DEVICE int unused(int x) { return x; }
DEVICE __attribute__((noinline)) int scale(int x) { return x * 3; }
inline DEVICE __attribute__((noinline)) int mirror(int x) {
  static SHARED int row[64];
  row[TID] = x;
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
  return row[63 - TID];
}
KERNEL add(int *p) { total += scale(*p) + STEP; ++calls; }
KERNEL get(int *p) { p[0] = total; p[1] = scale(calls); }
KERNEL flip(int *p) { p[TID] = mirror(p[TID]); }
KERNEL flip_scaled(int *p) { p[TID] = mirror(scale(p[TID])); }
"""
DRIVER = [f"{BINDIR}/clang++", "--offload-new-driver", "--offload-arch=gfx90a", "-nogpulib", "-nogpuinc", "-no-hip-rt"]
DRIVER += ["-fPIC", "-Werror", "-Qunused-arguments", "-Rpass=amdgpu-rs-cache"]
DRIVER += [f"-fpass-plugin={PLUGIN}", "-Xoffload-linker", f"--load-pass-plugin={PLUGIN}"]
# What the host's half needs to launch a kernel.
HOST = """struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);
"""


def build(step, flags, cache="cache"):
    """The code object, and the hits and misses of each half."""
    source = write(HOST + SOURCE.replace("STEP", str(step)), ".hip")
    command = [*DRIVER, *flags, "-cuid=test", source, "-o", "host"]
    done = subprocess.run(command, env=environment(cache, {}), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    said = done.stdout.decode()
    assert done.returncode == 0 and "warning" not in said, said
    run("llvm-objcopy", "--dump-section=.hip_fatbin=bundle", "host")
    bundle, code = Path("bundle").read_bytes(), Path(f"{cache}.co")
    code.write_bytes(bundle[bundle.index(b"\x7fELF") :])
    return code, [(int(hits), int(misses)) for hits, misses in re.findall(r"(\d+) hits?, (\d+) miss", said)]


def check_runs(code, step):
    device = Device(code)
    numbers = device.array(list(range(2, 66)))
    device.launch("add", numbers)
    device.launch("add", numbers)
    device.launch("flip", numbers, threads=64)
    assert numbers.read() == list(range(65, 1, -1))
    device.launch("flip_scaled", numbers, threads=64)
    assert numbers.read() == [3 * number for number in range(2, 66)]
    device.launch("get", numbers)
    assert numbers[:2] == [5 + 2 * (6 + step), 6]


for flags in [
    ["-O2", "-c"],
    ["-O3", "-c", "-g"],
    ["-O2", "-c", "-foffload-lto"],
    ["-O2", "-shared", "-flto", "-fuse-ld=lld"],
    ["-O2", "-shared", "-fgpu-rdc"],
    ["-O2", "-shared", "-fgpu-rdc", "-foffload-lto"],
]:
    print(flags, flush=True)
    code, cold = build(1, flags)
    check_runs(code, 1)
    assert len(cold) == 2 and all(hits == 0 and misses >= 5 for hits, misses in cold), cold
    assert build(1, flags)[1] == [(misses, 0) for _, misses in cold]

    code, edited = build(7, flags)
    assert edited == [(misses - 1, 1) for _, misses in cold], edited
    check_runs(code, 7)
    assert code.read_bytes() == build(7, flags, cache="empty")[0].read_bytes()
    assert symbols(code, "defined") == symbols(build(7, flags, cache=None)[0], "defined")
    shutil.rmtree("cache")
    shutil.rmtree("empty")

# Bitcode that the user asks for is the usual one.
assert "the cache is not used" in hip(SOURCE, "-DSTEP=1", "--offload-new-driver", "-emit-llvm", "-c").errors
