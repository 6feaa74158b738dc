"""Random kernels on every family of processors: our occupancy, and our next step, against llc's."""

import random

from llvm_tools import MAJOR
from oracle import by_name, expect, llc, report

TARGETS = [
    "gfx700", "gfx802", "gfx803", "gfx900", "gfx906 -xnack", "gfx908", "gfx90a", "gfx942", "gfx1010",
    "gfx1010 +wavefrontsize64", "gfx1030", "gfx1030 +cumode", "gfx1100", "gfx1100 +wavefrontsize64,+cumode",
    "gfx1102", "gfx1151", "gfx1200", "gfx1201 +wavefrontsize64",
] + ["gfx950", "gfx1250"] * (MAJOR >= 22)  # fmt: skip


def random_kernel(rng, has_agprs):
    sizes = sorted(rng.choice([1, 32, 64, 96, 128, 192, 256, 320, 512, 768, 1024]) for _ in range(2))
    return {
        "vgprs": rng.choice([1, rng.randint(1, 64), rng.randint(1, 256)]),
        "agprs": rng.choice([0, rng.randint(1, 128)]) * has_agprs,
        "sgprs": rng.choice([8, rng.randint(8, 90)]),
        "lds": rng.choice([0, rng.randint(1, 4096), rng.randint(1, 65536)]),
        "sizes": rng.choice([None, sizes, sizes[1:] * 2]),
        "most_waves": rng.choice([None] * 5 + [rng.randint(1, 8)]),
    }


def module(kernels):
    text = ""
    for name, kernel in kernels.items():
        registers = [(kind, kernel[f"{kind}gprs"]) for kind in "vas"]
        clobbers = ",".join(f"~{{{kind}{count - 1}}}" for kind, count in registers if count > 0)
        attributes = f'"amdgpu-lds-size"="{kernel["lds"]}"'
        if kernel["sizes"]:
            attributes += ' "amdgpu-flat-work-group-size"="{},{}"'.format(*kernel["sizes"])
        if kernel["most_waves"]:
            attributes += f' "amdgpu-waves-per-eu"="1,{kernel["most_waves"]}"'
        body = f'call void asm sideeffect "", "{clobbers}"()\n ret void'
        text += f"define amdgpu_kernel void @{name}() {attributes} {{\n {body}\n}}\n"
    return text


limiters_seen, steps_taken = set(), 0
for target in TARGETS:
    cpu, *features = target.split()
    flags = [f"-mcpu={cpu}", *(f"-mattr={text}" for text in features)]
    rng = random.Random(target)
    kernels = {f"k{n}": random_kernel(rng, cpu in ("gfx908", "gfx90a", "gfx942", "gfx950")) for n in range(60)}
    ours = by_name(report(module(kernels), *flags)["kernels"])

    # Each kernel again, with what its next step says to free.
    steps = {name: ours[name]["occupancy"]["next_step"] for name, k in kernels.items() if not k["agprs"]}
    steps = {name: step for name, step in steps.items() if step and not kernels[name]["most_waves"]}
    steps = {name: step for name, step in steps.items() if cpu != "gfx802" or not step["free_sgprs"]}
    leaner = {
        f"{name}_leaner": kernels[name]
        | {
            "vgprs": kernels[name]["vgprs"] - step["free_vgprs"],
            "sgprs": kernels[name]["sgprs"] - step["free_sgprs"],
            "lds": kernels[name]["lds"] - step["free_lds_bytes"],
        }
        for name, step in steps.items()
    }
    stock = llc(module(kernels | leaner), *flags)

    for name, kernel in kernels.items():
        expect(ours[name]["declared"], stock[name]["declared"], target, kernel)
        expect(ours[name]["needed"], stock[name]["declared"], target, kernel)
        expect(ours[name]["occupancy"]["waves"], stock[name]["waves"], target, kernel, ours[name]["occupancy"])
        limiters_seen.update(ours[name]["occupancy"]["limiters"])
    for name, step in steps.items():
        expect(step["waves"], stock[f"{name}_leaner"]["waves"], target, kernels[name], step)
    steps_taken += len(steps)

expect(limiters_seen, {"hardware", "vgprs", "sgprs", "lds", "workgroup_size", "waves_per_eu"})
assert steps_taken > 300, steps_taken
