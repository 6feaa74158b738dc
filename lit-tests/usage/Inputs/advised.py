"""Compiles HIP source in the working folder, and gives the advice that its user would get."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from llvm_tools import BINDIR, PLUGIN
from oracle import by_name

HEADER = Path(__file__).with_name("advised.h")
CLANG = [f"{BINDIR}/clang++", "-xhip", "-nogpuinc", "-nogpulib", "-O2", "-include", HEADER, f"-fpass-plugin={PLUGIN}"]


@dataclass
class Advised:
    status: int
    said: str
    kernels: dict

    def lines(self, kernel, heading):
        return lines_under(self.said, kernel, heading)


def lines_under(table, kernel, heading):
    """Of the pass's table or the command's."""
    section = re.search(rf"^\d+\. {kernel}\b.*\n((?:   .*\n)*)", table, re.M)
    return re.findall(rf"^   {heading} +(.*)", section[1], re.M) if section else []


def advise(source, *flags, gpu="gfx90a", parameters="", status=0):
    """Leaves the code object in k.co."""
    Path("k.hip").write_text(source)
    shutil.rmtree("reports", ignore_errors=True)
    Path("reports").mkdir()
    passes = f"amdgpu-resource-usage<json=reports/;{parameters}>,print<amdgpu-resource-usage>"
    device = [f"--offload-arch={gpu}", "--offload-device-only", "--no-gpu-bundle-output"]
    done = subprocess.run(
        [*CLANG, *device, *flags, "k.hip", "-o", "k.co"],
        env=os.environ | {"AMDGPU_RS_PASSES": passes},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    (report,) = Path("reports").iterdir()
    return Advised(done.returncode, done.stderr, by_name(json.loads(report.read_text())["kernels"]))


def command(*words, status=0):
    done = subprocess.run(["amdgpu-rs", *words], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def line_of(source, text):
    (number,) = [number for number, line in enumerate(source.splitlines(), 1) if text in line]
    return number
