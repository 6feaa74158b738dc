"""Builds examples/usage.hip with the report switched on, and compares that with the code object."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from llvm_tools import BINDIR, PLUGIN
from oracle import declared_in, expect

examples, folder = map(Path, sys.argv[1:])
CLANG = [f"{BINDIR}/clang++", "--config", examples / "debian12/hip.cfg", "--offload-arch=gfx90a", "-w"]
CLANG += ["--cuda-device-only", "--no-gpu-bundle-output", "-c", examples / "usage.hip"]


def run(*command, passes=""):
    environment = os.environ | {"AMDGPU_RS_PASSES": f"amdgpu-lower-module-lds{passes}"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stderr


def check(chatter, *command):
    """The report matches the build, and neither changes it nor repeats what it says."""
    plain = run(*command, "-o", "plain.co")
    said = run(*command, "-o", "reported.co", passes=",amdgpu-resource-usage<json=report.json>")
    (file,) = folder.glob("report*.json")
    kernels = json.loads(file.read_text())["kernels"]
    file.unlink()
    built = declared_in(folder / "reported.co")
    expect({kernel["name"]: kernel["declared"] for kernel in kernels}, built, command)
    expect(len(built), 6)
    assert (folder / "plain.co").read_bytes() == (folder / "reported.co").read_bytes()
    assert said.count(chatter) == plain.count(chatter) > 0, said


shutil.rmtree(folder, ignore_errors=True)
folder.mkdir()
for level in ("-O0", "-O3"):
    check(
        "Function Name:",
        *CLANG,
        level,
        "-cuid=same",
        f"-fpass-plugin={PLUGIN}",
        "-Rpass-analysis=kernel-resource-usage",
    )
run(*CLANG, "-O2", "-fgpu-rdc", "-emit-llvm", "-o", "usage.bc")
dumps = ["-mllvm", "-print-after=amdgpu-isel", "-mllvm", "-filter-print-funcs=_Z8sortRowsPf"]
check(
    "IR Dump",
    f"{BINDIR}/ld.lld",
    "-shared",
    "-plugin-opt=mcpu=gfx90a",
    f"--load-pass-plugin={PLUGIN}",
    *dumps,
    "usage.bc",
)
