import subprocess
from pathlib import Path

from launched import CLANG, HEADER, HIP, LAUNCHER, LINK, SOURCE, environment, launched, plain, run, take

GATE = "amdgpu-resource-usage<max-lds=1>"
LDS = "__global__ void tiled(int *p) { static __attribute__((shared)) volatile int tile[9]; tile[*p] = 1; }\n"
for name in "k.hip", "k.cpp":
    Path(name).write_text(SOURCE + LDS)
for folder in "one", "two":
    Path(folder).mkdir()
    Path(folder, "k.hip").write_text(HEADER + "static __global__ void k() {}")


def script(name, body):
    Path(name).write_text(f"#!/bin/sh\n{body}\n")
    Path(name).chmod(0o755)
    return f"./{name}"


def fails_gate(command, **variables):
    done = run([LAUNCHER, *command], may_fail=True, **variables)
    assert done.status == 1 and "max-lds" in done.errors, done.errors


launched("-working-directory", Path("one").absolute(), "-c", "k.hip", "-o", "k.o")
assert take("one/k.o") and not take("k.o")

Path("flags").write_text("-o from-input.o")
with open("flags") as flags:
    subprocess.run([LAUNCHER, CLANG, *HIP, "-c", "k.hip", "@/dev/stdin"], stdin=flags, env=environment(), check=True)
assert take("from-input.o")

Path("configs").mkdir()
Path("configs/database.cfg").write_text("-MJ database.json")
launched("--config-user-dir=configs", "--config=database.cfg", "-c", "k.hip")
assert take("database.json")

# No word points to HIP, or the script sets the gate itself.
bare = ["-nogpuinc", "-nogpulib", "-c"]
fails_gate([script("hip-clang++", f'exec {CLANG} -x hip "$@"'), *bare, "k.cpp"], passes=GATE)
fails_gate([script("gated-clang++", f"AMDGPU_RS_PASSES='{GATE}' exec {CLANG} \"$@\""), *HIP, "-c", "k.hip"])
plain("-fgpu-rdc", "--offload-device-only", "--no-gpu-bundle-output", "-emit-llvm", "-c", "k.hip", "-o", "k.bc")
fails_gate([CLANG, "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-c", "k.bc"], passes=GATE)
assert "only in a link" in launched("-fgpu-rdc", "-c", "k.hip", passes=GATE).errors

# ccache neither joins two checkouts, nor hides a change in a file that only the driver finds.
behind = [LAUNCHER, "ccache", CLANG, *HIP]
for folder in "one", "two":
    run([*behind, "-fgpu-rdc", "-c", "k.hip"], cwd=folder)
launched("-fgpu-rdc", *LINK, "one/k.o", "two/k.o", "-o", "both.so")
configured = [*behind[1:], "--config-user-dir=configs", "--config=gate.cfg", "-c", "k.hip"]
Path("configs/gate.cfg").write_text("-fplugin-arg-amdgpu-rs-passes=amdgpu-resource-usage<max-lds=99>")
run([LAUNCHER, *configured])
Path("configs/gate.cfg").write_text(f"-fplugin-arg-amdgpu-rs-passes={GATE}")
fails_gate(configured)
# A script that starts the launcher again is refused there, and does not go round in a circle.
nested = script("nested-clang++", f'exec {LAUNCHER} {CLANG} "$@"')
assert "ccache would keep" in run([LAUNCHER, "ccache", nested, *HIP, "-c", "k.hip"], may_fail=True).errors
