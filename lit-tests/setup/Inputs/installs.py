"""Copies of the command and of the compiler, in paths with spaces, and a home for them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from llvm_tools import BINDIR

ROOT = Path(__file__).resolve().parents[3]
COMMAND = Path(shutil.which("amdgpu-rs"))
ARCHIVE = COMMAND.with_name("libamdgpu_rs.a")
HOME = Path("my home").absolute()
HOME.mkdir()
os.environ["HOME"] = str(HOME)


def copy_compiler(name):
    """An LLVM whose clang can be upgraded, and whose headers can be taken away."""
    root, real = Path(name).absolute(), Path(BINDIR, "clang").resolve()
    (root / "bin").mkdir(parents=True)
    shutil.copy(real, root / "bin/clang")
    (root / "bin/clang++").symlink_to("clang")
    for file in [*Path(BINDIR).iterdir(), Path(BINDIR).parent / "lib", Path(BINDIR).parent / "include"]:
        link = root / file.relative_to(Path(BINDIR).parent)
        if not link.exists():
            link.symlink_to(file)
    return root / "bin/clang++"


def upgrade(file):
    os.utime(file, (0, file.stat().st_mtime + 10))


class Install:
    def __init__(self, name, **beside):
        self.program = Path(name, "bin/amdgpu-rs").absolute()
        self.program.parent.mkdir(parents=True)
        shutil.copy(COMMAND, self.program)
        for extension, file in beside.items():
            self.program.with_name(f"libamdgpu_rs.{extension}").symlink_to(file)

    def start(self, *words, **variables):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([self.program, *words], env=os.environ | variables, start_new_session=True, **pipes)

    def run(self, *words, status=0, **variables):
        process = self.start(*words, **variables)
        said = process.communicate()[0]
        assert process.returncode == status, f"{words} exited {process.returncode}:\n{said}"
        return said

    def launch(self, clang, **variables):
        """'used' if a compile loads a plugin, or else why it does not."""
        variables["AMDGPU_RS_CACHE"] = "cache"
        flags = ["--offload-arch=gfx90a", "-nogpuinc", "-nogpulib", "-c", ROOT / "crates/setup/src/trial/sample.hip"]
        self.run(clang, *flags, **variables)
        stats = json.loads(self.run("cache", "stats", "--json", "--zero", **variables))
        return "used" if stats["hits"] + stats["misses"] else " ".join(stats["fallbacks"])
