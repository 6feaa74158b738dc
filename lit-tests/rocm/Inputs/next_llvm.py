import re
import subprocess
from pathlib import Path

from machine import ROOT
from rocm import RELEASES, BackEnd, library

anchors = re.findall(r'\{"([^"]+)", makeProbe', (ROOT / "src/llvm/shim/codegen.cpp").read_text())
assert len(anchors) >= 5
for release in RELEASES:
    contents = library(release).read_bytes()
    assert all(name.encode() in contents for name in anchors), release
assert b"amdgpu-enable-object-linking\0" in contents and b"1536-physical-vgprs\0" in contents


def command(*arguments):
    return subprocess.run(["amdgpu-rs", *arguments], capture_output=True, text=True)


newest, source = BackEnd(list(RELEASES)[-1]), Path("empty.ll")
source.write_text("define amdgpu_kernel void @k() { ret void }")
for gpu in ("gfx1100", "gfx12-5-generic"):
    done = command("check", "--min-occupancy=16", newest.compile(source, gpu=gpu))
    assert done.returncode == 0, done
