import json
import os
import random
from pathlib import Path

from command import ROOT, build, kernel, reports
from llvm_tools import PLUGIN, run
from oracle import by_name, expect, report


def agree(binary, passes, fields):
    (ours,) = reports(binary)
    ours, theirs = by_name(ours["kernels"]), by_name(passes["kernels"])
    expect(sorted(ours), sorted(theirs))
    for name, right in theirs.items():
        for field in ("demangled", "processor", "declared"):
            expect(ours[name][field], right[field], binary, name)
        for field in fields:
            expect(ours[name]["occupancy"].get(field), right["occupancy"].get(field), binary, name, field)


for example in ("usage", "kernels"):
    os.environ["AMDGPU_RS_PASSES"] = f"amdgpu-resource-usage<json={example}.json>"
    flags = ["--config", ROOT / "examples/debian12/hip.cfg", "--offload-arch=gfx90a", "--offload-device-only", "-O2"]
    run("clang++", *flags, f"-fpass-plugin={PLUGIN}", "-c", ROOT / f"examples/{example}.hip", "-o", f"{example}.co")
    (written,) = Path().glob(f"{example}-*.json")
    agree(
        f"{example}.co",
        json.loads(written.read_text()),
        ["waves", "max_waves", "limiters", "next_step", "advice", "by_block"],
    )
del os.environ["AMDGPU_RS_PASSES"]

dice = random.Random(1)
for target in ["gfx803", "gfx908", "gfx942", "gfx1030 +cumode", "gfx1100", "gfx1201 +wavefrontsize64"]:
    gpu, *features = target.split()
    flags = [f"-mattr={feature}" for feature in features]
    kernels = [
        kernel(
            f"k{n}",
            vgprs=dice.randint(1, 128),
            lds=dice.choice([0, dice.randint(1, 65536)]),
            threads=dice.choice([64, 192, 256, 1024]),
            attributes=dice.choice(["", "", f'"amdgpu-waves-per-eu"="1,{dice.randint(4, 8)}"']),
        )
        for n in range(40)
    ]
    passes = report("".join(kernels), f"-mcpu={gpu}", *flags)
    agree(build(f"{gpu}.o", *kernels, gpu=gpu, flags=flags), passes, ["waves", "wave_size", "cu_mode", "largest_block"])
