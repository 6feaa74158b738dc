import re
from pathlib import Path

from cached import execute
from linked import kernels, symbols
from llvm_tools import BINDIR, MAJOR, PLUGIN, run
from machine import ROOT

Path("print.hip").write_text("""#include <hip/hip_runtime.h>
#include <cassert>
__global__ void greets(int *p) { printf("hello %d\\n", *p); }
__global__ void checks(int *p) { assert(*p); printf("fine %s\\n", "here"); }
__global__ void quiet(int *p) { *p = threadIdx.x; }
""")
Path("print.cl").write_text("""int printf(__constant const char *, ...);
kernel void greets(global int *p) { printf("hello %d", *p); }
kernel void checks(global int *p) { printf("fine %d", *p); }
kernel void quiet(global int *p) { *p = 1; }
""")
CLANG = [f"{BINDIR}/clang", "-O2", "-w", f"-fpass-plugin={PLUGIN}", "-Rpass=amdgpu-rs-cache"]
HIP = [*CLANG, f"--config={ROOT}/examples/debian12/hip.cfg", "--offload-arch=gfx90a", "-cuid=test", "print.hip"]
DEVICE = [*HIP, "--offload-device-only", "--no-gpu-bundle-output"]
OPENCL = [*CLANG, "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-c", "print.cl"]


def notes(done):
    text = run("llvm-readelf", "--notes", done.output)
    return sorted(re.findall(r"^  - '?\d+:(\d+:.*)", text, re.M)), text.count("hidden_hostcall_buffer")


for command, units in [(DEVICE, 4), (OPENCL, 3)]:
    cached, uncut = execute(command, "cache", {}), execute(command, None, {})
    assert sum(cached.counts) == units, cached.errors
    assert notes(cached) == notes(uncut) != ([], 0)
    assert kernels(cached.output).keys() == kernels(uncut.output).keys()
    if command is DEVICE:
        assert symbols(cached.output, "defined") == symbols(uncut.output, "defined")
    else:
        assert "share the list of printf formats" in cached.errors

IN_LINK = ["-Xoffload-linker", f"--load-pass-plugin={PLUGIN}"]
# LLVM 19's new driver links in a wrapper of its own.
for driver in [["-fgpu-rdc"]] + [["-fgpu-rdc", "--offload-new-driver"]] * (MAJOR > 19):
    command = [*HIP, *driver, *IN_LINK, "--hip-link", "-no-hip-rt", "-fPIC", "-shared", "-Qunused-arguments"]
    logs = [execute(command, "relocatable", {"LOG": "amdgpu_rs::fast_build"}).errors for _ in range(2)]
    assert re.findall(r"hits and (\d+) misses", logs[1]) == ["0", "0"], logs
