"""Random kernels on every family of processors: our occupancy, and our next step, against llc's.

llc rounds neither LDS to granules nor registers to whole work-groups, and tries only the ends of a range of sizes.
So it is the oracle for kernels of one size, with whole granules, and its waves are rounded down to whole groups.
"""

import random

from llvm_tools import MAJOR
from oracle import by_name, expect, llc, report

TARGETS = [
    "gfx700", "gfx802", "gfx803", "gfx900", "gfx906 -xnack", "gfx908", "gfx90a", "gfx942", "gfx1010",
    "gfx1010 +wavefrontsize64", "gfx1030", "gfx1030 +cumode", "gfx1100", "gfx1100 +wavefrontsize64,+cumode",
    "gfx1102", "gfx1151", "gfx1200", "gfx1201 +wavefrontsize64",
] + ["gfx950", "gfx1250"] * (MAJOR >= 22) + ["gfx1170"] * (MAJOR >= 23)  # fmt: skip


def random_kernel(rng, has_agprs, granule):
    return {
        "vgprs": rng.choice([1, rng.randint(1, 64), rng.randint(1, 256)]),
        "agprs": rng.choice([0, rng.randint(1, 128)]) * has_agprs,
        "sgprs": rng.choice([8, rng.randint(8, 90)]),
        "lds": granule * rng.choice([0, rng.randint(1, 8), rng.randint(1, 65536 // granule)]),
        "size": rng.choice([1, 32, 64, 96, 128, 192, 256, 320, 512, 768, 1024]),
        "most_waves": rng.choice([None] * 5 + [rng.randint(1, 8)]),
    }


def in_whole_groups(waves, kernel, occupancy, cpu):
    width = -(-kernel["size"] // occupancy["wave_size"])
    simds = 2 if occupancy.get("cu_mode") and cpu != "gfx1250" else 4
    return -(-(waves * simds // width * width) // simds)


def module(kernels):
    text = ""
    for name, kernel in kernels.items():
        registers = [(kind, kernel[f"{kind}gprs"]) for kind in "vas"]
        clobbers = ",".join(f"~{{{kind}{count - 1}}}" for kind, count in registers if count > 0)
        attributes = f'"amdgpu-lds-size"="{kernel["lds"]}"'
        attributes += f' "amdgpu-flat-work-group-size"="{kernel["size"]},{kernel["size"]}"'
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
    has_agprs = cpu in ("gfx908", "gfx90a", "gfx942", "gfx950")
    granule = {"gfx950": 1280, "gfx1250": 2048}.get(cpu, 1024 if len(cpu) == 7 and cpu >= "gfx1030" else 512)
    kernels = {f"k{n}": random_kernel(rng, has_agprs, granule) for n in range(60)}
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
        occupancy = ours[name]["occupancy"]
        expect(occupancy["waves"], in_whole_groups(stock[name]["waves"], kernel, occupancy, cpu), target, kernel)
        expect(occupancy["lds_granule"], granule, target)
        limiters_seen.update(ours[name]["occupancy"]["limiters"])
    for name, step in steps.items():
        waves = in_whole_groups(stock[f"{name}_leaner"]["waves"], kernels[name], ours[name]["occupancy"], cpu)
        expect(step["waves"], waves, target, kernels[name], step)
    steps_taken += len(steps)

expect(limiters_seen, {"hardware", "vgprs", "sgprs", "lds", "workgroup_size", "waves_per_eu"})
assert steps_taken > 300, steps_taken
