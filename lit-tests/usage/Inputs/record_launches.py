import os
import subprocess
import tomllib
from pathlib import Path

from advised import CLANG, advise
from oracle import expect

SOURCE = """
KERNEL flat(int *data) { __shared__ volatile int tile[4000]; tile[*data] = 1; }
KERNEL square(int *) {}
KERNEL reshaped(int *) {}
KERNEL varying(int *) {}
KERNEL disputed(int *) {}
KERNEL chosen(int *) {}
KERNEL pointed(int *) {}
KERNEL by_hand(int *) {}
KERNEL unused(int *) {}
KERNEL elsewhere(int *);
namespace v2 { template <int Threads> __global__ void sized(int *) {} }
static __global__ void hidden(int *) {}
int *checked(int *);

void (*launch(int *data, int n))(int *) {
  flat<<<n, 128>>>(data);
  for (int i = 0; i < n; ++i)
    flat<<<i, 128>>>(i % 2 ? data : checked(data));
  square<<<1, dim3(16, 8, 2), 4096>>>(data);
  reshaped<<<1, dim3(16, 16)>>>(data);
  reshaped<<<1, 256, n>>>(data);
  varying<<<1, n, 64>>>(data);
  if (n > 9)
    disputed<<<1, 64, 8>>>(data);
  else
    disputed<<<1, 256, 16>>>(data);
  chosen<<<1, n & 1 ? 64 : 128, n & 1 ? 32 : 4>>>(data);
  pointed<<<1, 64>>>(data);
  void *arguments[] = {&data};
  hipLaunchKernel((const void *)by_hand, 1, 192, arguments, 32, nullptr);
  elsewhere<<<1, 512>>>(data);
  v2::sized<64><<<1, 64>>>(data);
  hidden<<<1, 32>>>(data);
  return pointed;
}
"""


def launch(block=None, lds=None):
    return {key: value for key, value in (("block", block), ("dynamic-lds", lds)) if value is not None}


RIGHT = {
    "flat": [launch([128, 1, 1], 0)],
    "square": [launch([16, 8, 2], 4096)],
    "reshaped": [launch([16, 16, 1], 0), launch([256, 1, 1])],
    "varying": [launch(lds=64)],
    "disputed": [launch([64, 1, 1], 8), launch([256, 1, 1], 16)],
    "chosen": [launch([64, 1, 1], 32), launch([128, 1, 1], 4)],
    "pointed": [launch(), launch([64, 1, 1], 0)],
    "by_hand": [launch([192, 1, 1], 32)],
    "elsewhere": [launch([512, 1, 1], 0)],
    "_ZN2v25sizedILi64EEEvPi": [launch([64, 1, 1], 0)],
    "{_ZL6hiddenPi,_ZL6hiddenPi.*}": [launch([32, 1, 1], 0)],
}
WRITTEN = Path("launches/k.hip-host.toml")


def build(*flags, passes="amdgpu-record-launches<toml=launches/>"):
    WRITTEN.unlink(missing_ok=True)
    # LLVM 19's new driver has no use for it.
    fixed_id = ["--start-no-unused-arguments", "-cuid=test", "--end-no-unused-arguments"]
    command = [*CLANG, "--offload-arch=gfx90a", *flags, *fixed_id, "-c", "k.hip", "-o", "k.o"]
    return subprocess.run(command, env=os.environ | {"AMDGPU_RS_PASSES": passes}, capture_output=True, text=True)


def recorded(*flags):
    done = build(*flags)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return {entry["match"]: entry["launches"] for entry in tomllib.loads(WRITTEN.read_text()).get("kernel", [])}


Path("launches").mkdir()
Path("k.hip").write_text(SOURCE)
for flags in ["-O1"], ["-O3", "-g"], ["-fgpu-rdc"], ["--offload-new-driver"], ["-flto"]:
    expect(recorded(*flags), RIGHT, flags)
# Unoptimized code builds its sizes in memory, and no size may be guessed.
for name, entry in [*recorded("-O0").items(), *recorded("-fno-inline").items()]:
    assert all(any(one.items() <= right.items() for right in RIGHT[name]) for one in entry), (name, entry)

recorded()
with_pass = Path("k.o").read_bytes()
kernels = advise(SOURCE, parameters=f"config={WRITTEN}").kernels
expect((kernels["flat"]["occupancy"]["waves"], kernels["flat"]["bounds"]["occupancy"]), (2, "exact"))
expect(kernels["_ZL6hiddenPi"]["occupancy"]["launch"]["block"], 32)
assert build(passes="").returncode == 0 and not WRITTEN.exists() and Path("k.o").read_bytes() == with_pass

for passes, complaint in [("amdgpu-record-launches", "needs toml=FILE"), ("amdgpu-record-launches<toml=no/>", "no/")]:
    done = build("--offload-host-only", passes=passes)
    assert done.returncode == 1 and complaint in done.stderr, done.stderr
