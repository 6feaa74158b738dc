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
for gpu, is_known in (("gfx1100", True), ("gfx12-5-generic", False)):
    code_object = newest.compile(source, gpu=gpu)
    done = command("check", "--min-occupancy=1", code_object)
    assert (done.returncode == 0) == is_known, done
    assert (f"cannot tell its occupancy on '{gpu}'" in done.stdout + done.stderr) != is_known, done
