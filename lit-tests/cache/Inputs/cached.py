"""Compiles and links in the working folder, with and without the cache."""

import itertools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from llvm_tools import BINDIR, PLUGIN

HEADER = 'target triple = "amdgcn-amd-amdhsa"\n'
HIP_HEADER = """\
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))
"""
HIP = ["-xhip", "--offload-arch=gfx90a", "-nogpulib", "-nogpuinc", "--offload-device-only", "--no-gpu-bundle-output"]
IR = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-fPIC", "-c", "-Wno-override-module"]
LINK = ["-shared", "-plugin-opt=mcpu=gfx90a"]
NUMBERS = itertools.count()


@dataclass
class Done:
    status: int
    output: Path
    errors: str

    @property
    def bytes(self):
        return self.output.read_bytes()

    @property
    def counts(self):
        """Hits and misses."""
        found = re.search(r"(\d+) hits?, (\d+) miss", self.errors)
        assert found, f"the cache was not used:\n{self.errors}"
        return int(found[1]), int(found[2])

    @property
    def reasons(self):
        """Why each unit was compiled, by its first kernel."""
        return dict(re.findall(r"unit of '(.*?)'.* was compiled in [\d.]+ s, because (.*) \(gfx90a\)", self.errors))

    @property
    def misses(self):
        return self.counts[1]


def seeds(usual):
    return range(int(os.environ.get("TEST_SEEDS", usual)))


def environment(cache, variables):
    named = {f"AMDGPU_RS_{name}" if name != "MAKEFLAGS" else name: str(value) for name, value in variables.items()}
    cached = {"AMDGPU_RS_CACHE": str(cache), "AMDGPU_RS_CACHE_VERIFY": "1"} if cache else {}
    return os.environ | cached | named


def execute(command, cache, variables, may_fail=False, **options):
    output = Path(f"{next(NUMBERS)}.out").absolute()
    done = subprocess.run(
        [*command, "-o", output], env=environment(cache, variables), capture_output=True, text=True, **options
    )
    assert may_fail or done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stderr}"
    return Done(done.returncode, output, done.stderr)


def clang_command(source, *flags, plugin=PLUGIN, remarks=True):
    language = [*HIP, "-cuid=test"] if Path(source).suffix == ".hip" else IR
    shown = ["-Rpass=amdgpu-rs-cache"] * remarks
    return [f"{BINDIR}/clang", *language, "-O2", f"-fpass-plugin={plugin}", *shown, *flags, str(source)]


def write(text, suffix):
    path = Path(f"source{suffix}")
    path.write_text((HIP_HEADER if suffix == ".hip" else "") + text)
    return path


def compile(text, *flags, suffix=".ll", cache="cache", plugin=PLUGIN, remarks=True, may_fail=False, **variables):
    """Variables are named without AMDGPU_RS_."""
    command = clang_command(write(text, suffix), *flags, plugin=plugin, remarks=remarks)
    return execute(command, cache, variables, may_fail)


def hip(text, *flags, **options):
    return compile(text, *flags, suffix=".hip", **options)


def link(inputs, *flags, cache="cache", **variables):
    plugin = [f"--load-pass-plugin={PLUGIN}", "-mllvm", "-pass-remarks=amdgpu-rs-cache"]
    command = [f"{BINDIR}/ld.lld", *LINK, *plugin, *flags, *map(str, inputs)]
    output = Path(f"{next(NUMBERS)}.out").absolute()
    # lld prints remarks on standard output.
    done = subprocess.run(
        [*command, "-o", output],
        env=environment(cache, variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stdout}"
    return Done(0, output, done.stdout)


def entries(cache="cache"):
    """Of units, without the records that explain misses."""
    return sorted(path for path in Path(cache).glob("entries-*/*") if b"debug_path" not in path.read_bytes())
