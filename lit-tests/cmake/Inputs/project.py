"""Installs the package around the plugin under test, and builds projects that use it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from llvm_tools import BINDIR, PLUGIN, run

ROOT = Path(__file__).resolve().parents[3]
# Every path that the package sees has a space, a comma and parentheses.
WORK = Path(sys.argv[1]) / "a b, (c)"
PREFIX = WORK / "prefix"
CLANG = Path(BINDIR) / "clang++"
HIP = ["--toolchain", ROOT / "examples/debian12/toolchain.cmake", f"-DCMAKE_HIP_COMPILER={CLANG}"]


def command(*words, fails=False):
    """The command's output, with CMake's line breaks undone."""
    environment = {**os.environ, "CCACHE_DIR": str(WORK / "ccache")}
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment)
    assert bool(done.returncode) == fails, f"{words} exited {done.returncode}:\n{done.stdout}"
    return " ".join(done.stdout.split())


def install():
    shutil.rmtree(WORK, ignore_errors=True)
    (WORK / "cargo/release").mkdir(parents=True)
    (WORK / "cargo/release/libamdgpu_rs.so").symlink_to(PLUGIN)
    (WORK / "cargo/release/amdgpu-rs").symlink_to(shutil.which("amdgpu-rs"))
    # scripts/test-package covers the real cargo.
    cargo = [f"-DAMDGPU_RS_CARGO={shutil.which('true')}", f"-DAMDGPU_RS_CARGO_TARGET_DIR={WORK / 'cargo'}"]
    llvm = f"-DAMDGPU_RS_LLVM_CONFIG={BINDIR}/llvm-config"
    command("cmake", "-G", "Ninja", "-S", ROOT / "cmake", "-B", WORK / "package", llvm, *cargo)
    command("cmake", "--build", WORK / "package")
    command("cmake", "--install", WORK / "package", "--prefix", WORK / "elsewhere")
    (WORK / "elsewhere").rename(PREFIX)
    assert (PREFIX / "lib/libamdgpu_rs.so").is_file()


def cache_counts():
    """Hits and misses since the last call."""
    words = command("ccache", "--print-stats").split()
    counts = dict(zip(words[::2], map(int, words[1::2])))
    command("ccache", "--zero-stats")
    return counts["direct_cache_hit"] + counts["preprocessed_cache_hit"], counts["cache_miss"]


def lds_sizes(code_object):
    notes = run("llvm-readelf", "--notes", code_object)
    found = re.findall(r"\.group_segment_fixed_size: +(\d+).*?\.symbol: +(\S+)\.kd", notes, re.DOTALL)
    return {name: int(size) for size, name in found}


class Project:
    def __init__(self, name, text=None, files=()):
        self.source, self.binary = WORK / name, WORK / f"{name} build"
        self.source.mkdir()
        for file in files:
            (shutil.copytree if file.is_dir() else shutil.copy)(file, self.source / file.name)
        if text:
            self.write(text)

    def write(self, text):
        (self.source / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.21)\n{text}\n")

    def configure(self, *options, generator="Ninja", fails=False):
        folders = ["-S", self.source, "-B", self.binary, f"-DCMAKE_PREFIX_PATH={PREFIX}"]
        return command("cmake", "-G", generator, *folders, *options, fails=fails)

    def build(self, fails=False):
        return command("cmake", "--build", self.binary, "--parallel", "2", fails=fails)
