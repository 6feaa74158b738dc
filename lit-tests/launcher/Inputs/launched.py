"""Runs one command plain, with the plugin's flags, or through the launcher, in the working folder."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from llvm_tools import BINDIR, PLUGIN

CLANG = f"{BINDIR}/clang++"
LAUNCHER = shutil.which("amdgpu-rs")
HIP = ["-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-fPIC"]
FLAGS = ["--start-no-unused-arguments", f"-fpass-plugin={PLUGIN}", "-Xoffload-linker", f"--load-pass-plugin={PLUGIN}"]
FLAGS += ["--end-no-unused-arguments"]
LINK = ["--hip-link", "-no-hip-rt", "-shared", "-nostdlib"]
HOME, TEMPORARIES, CACHE = (Path(name).absolute() for name in ("home", "temporary files", "home/.cache/amdgpu-rs"))
HEADER = f'#include "{Path(__file__).resolve().parents[2]}/toolchains/Inputs/hip.h"\n'
SOURCE = f"""{HEADER}
static __device__ int bias;
void *variable() {{ return &bias; }}
static __global__ void scale(int *p) {{ *p = *p * 2 + bias; }}
void *kernel() {{ return (void *)scale; }}
int zeros[100];
int sum(int *p, int n) {{ int s = 0; for (int i = 0; i < n; ++i) s += p[i]; return s; }}
"""
for folder in HOME, TEMPORARIES:
    folder.mkdir(exist_ok=True)


@dataclass
class Done:
    status: int
    output: str
    errors: str


def environment(**variables):
    """Variables in lower case are the plugin's, without AMDGPU_RS_. `None` unsets one."""
    named = {f"AMDGPU_RS_{name.upper()}" if name.islower() else name: value for name, value in variables.items()}
    usual = {"HOME": HOME, "TMPDIR": TEMPORARIES, "AMDGPU_RS_PLUGIN": PLUGIN}
    return {name: str(value) for name, value in (os.environ | usual | named).items() if value is not None}


def run(command, may_fail=False, cwd=None, stdin=None, **variables):
    done = subprocess.run(command, env=environment(**variables), cwd=cwd, input=stdin, capture_output=True, text=True)
    assert may_fail or done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    assert_no_temporaries()
    return Done(done.returncode, done.stdout, done.stderr)


def assert_no_temporaries():
    left = [*TEMPORARIES.iterdir(), *Path().glob("*.tmp")]
    assert not left, left


def plain(*arguments, **options):
    return run([CLANG, *HIP, *arguments], **options)


def with_flags(*arguments, **options):
    return plain(*FLAGS, *arguments, **{"cache": "ON", **options})


def launched(*arguments, **options):
    return run([LAUNCHER, CLANG, *HIP, *arguments], **options)


def take(name):
    """The file's bytes, or `None`. It is deleted."""
    path = Path(name)
    contents = path.read_bytes() if path.exists() else None
    path.unlink(missing_ok=True)
    return contents


def counts(**variables):
    """Since the last call."""
    found = json.loads(run([LAUNCHER, "cache", "stats", "--json"], **variables).output)
    run([LAUNCHER, "cache", "stats", "--zero"], **variables)
    return found


def host_counts(**variables):
    found = counts(**variables)
    return found["host_hits"], found["host_misses"]
