"""Retakes the pictures in docs/images, with the debug build for LLVM 22. CONTRIBUTING.md has the command."""

import base64
import os
import subprocess
import tempfile
from pathlib import Path

from browser import Browser
from markdown import ROOT, blocks

COMMAND = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/amdgpu-rs"
COMPILER = ["amdgpu-rs", "clang++-22", f"--config={ROOT}/examples/debian12/hip.cfg", "--offload-arch=gfx90a", "-O2"]


def page(folder, source):
    environment = os.environ | {"AMDGPU_RS_CACHE": "OFF"}
    command = [COMMAND, "report", "--html", "page.html", "--", *COMPILER, "-c", source]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    return folder / "page.html"


with tempfile.TemporaryDirectory() as name, Browser() as browser:
    folder = Path(name)
    (folder / "examples").symlink_to(ROOT / "examples")
    browser.resize(1280, 900)
    browser.open(page(folder, "examples/usage.hip"), "#_Z7denoisePfS_i")
    browser.screenshot(ROOT / "docs/images/report.png")

    (demo,) = (body for words, body in blocks((ROOT / "docs/guide.md").read_text()) if words == ["cpp", "demo.hip"])
    (folder / "demo.hip").write_text(demo)
    browser.resize(1280, 1600)
    browser.open(page(folder, "demo.hip"), "#_Z9transposePfPKf")
    (first,), (last,) = browser.boxes("h3:has(+ .conflicts)"), browser.boxes(".chosen-conflict")
    clip = {"x": last["x"] - 12, "y": first["y"] - 8, "width": last["width"] + 24, "scale": 1}
    shot = browser.call("Page.captureScreenshot", clip=clip | {"height": last["bottom"] - first["y"] + 16})
    (ROOT / "docs/images/banks.png").write_bytes(base64.b64decode(shot["data"]))
