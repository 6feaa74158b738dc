"""Has the plugin describe each GPU, which overlay's notes make it do without running the back end."""

import os
import re
import subprocess

from llvm_tools import BINDIR, MAJOR, PLUGIN

listing = subprocess.run(
    [f"{BINDIR}/llc", "-mtriple=amdgcn", "-mcpu=help"], stdin=subprocess.DEVNULL, capture_output=True, text=True
)
# LLVM 21 has the name gfx1250, but not yet that GPU's registers.
stand_ins = {"generic", "generic-hsa"} | ({"gfx1250"} if MAJOR == 21 else set())
# LLVM 23 has figures for gfx13 that AMD has since corrected.
stand_ins |= {"gfx1310", "gfx13-generic"} if MAJOR == 23 else set()
gpus = sorted(set(re.findall(r"Select the (\S+) processor", listing.stderr)) - stand_ins)
assert {"gfx90a", "gfx11-generic", "tahiti"} <= set(gpus)


def modes(gpu):
    if not re.match(r"gfx1\d(\d\d|-)", gpu):
        return [""]
    sizes = ["32"] if gpu.startswith(("gfx125", "gfx12-5")) else ["32", "64"]
    return [f"+wavefrontsize{size}{mode}" for size in sizes for mode in ["", ",+cumode"]]


targets = [(gpu, mode) for gpu in gpus for mode in modes(gpu)]
module = ['target triple = "amdgcn-amd-amdhsa"']
module += [f"@{name} = internal addrspace(3) global [1024 x i8] poison" for name in "ab"]
for number, (gpu, mode) in enumerate(targets):
    module.append(f'define amdgpu_kernel void @k{number}() "target-cpu"="{gpu}" "target-features"="{mode}" {{')
    module.append("store i8 0, ptr addrspace(3) @a\nstore i8 0, ptr addrspace(3) @b\nret void\n}")
command = [f"{BINDIR}/opt", "-load-pass-plugin", PLUGIN, "-passes=amdgpu-lower-module-lds<overlay>"]
log = subprocess.run(
    [*command, "-pass-remarks-missed=amdgpu-lower", "-disable-output"],
    input="\n".join(module),
    env={"AMDGPU_RS_LOG": "amdgpu_rs_core::model::processor=trace", **os.environ},
    capture_output=True,
    text=True,
    check=True,
).stderr
differences = {line.split("] ", 1)[1] for line in log.splitlines() if "LLVM describes" in line}
assert not differences, "\n".join(sorted(differences))
assert sorted(set(re.findall(r"(\S+) is as the table of GPUs says", log))) == gpus
