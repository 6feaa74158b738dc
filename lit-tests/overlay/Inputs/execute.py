import os
import re
import subprocess
import sys
from pathlib import Path

from llvm_tools import opt, run
from lowered import for_host, kernel_ids, kernel_sizes
from overlay_kernels import generate

SCRATCH = Path(sys.argv[1])
UNSET = "-1"
POINTER = r"(ptr(?: addrspace\(3\))? %\w+)"

# Each safety condition, with the hazards that only it guards against.
CONDITIONS = {
    "InStep": {"stagger", "wave stagger"},
    "AcrossWaves": {"wave stagger"},
    "Fenced": {"no fences"},
    "LiveBetween": {"again", "loop"},
    "SplitWindow": {"window"},
    "NoEscape": {"escape"},
    "NothingHidden": {"hidden stagger"},
}

TO_RUNTIME = {
    rf"store (i32 \S+), {POINTER}.*": r"call void @lds_store(\1, \2)",
    rf"load i32, {POINTER}.*": r"call i32 @lds_load(\1)",
    rf"atomicrmw xchg {POINTER}, (i32 \S+).*": r"call i32 @lds_exchange(\1, \2)",
    rf"call void @llvm\.memcpy\S+\({POINTER}, {POINTER}.*": r"call void @lds_copy(\1, \2)",
    rf"call void @llvm\.memset\S+\({POINTER}.*": r"call void @lds_clear(\1)",
    r"fence .* release": "call void @release()",
    r"fence .* acquire": "",
    r'call void asm sideeffect "s_barrier".*': "call void @barrier()",
    r"declare .*@amdgcn\..*": "",
    r"@amdgcn\.s\.barrier\(": "@barrier(",
    r"@amdgcn\.s\.barrier\.signal": "@signal_barrier",
    r"@amdgcn\.s\.barrier\.wait": "@wait_for_barrier",
    r"@amdgcn\.workitem\.id\.x": "@thread_id",
    r"@amdgcn\.readfirstlane\.i32": "@first_lane",
    r"@amdgcn\.lds\.kernel\.id": "@kernel_id",
}
RUNTIME = "lds_store lds_load lds_exchange lds_copy lds_clear release barrier signal_barrier wait_for_barrier thread_id"


def execute(ir, parameters, waived=""):
    """Each kernel's size, and what it emits under all schedules."""
    os.environ["AMDGPU_RS_TEST_WAIVE"] = waived
    lowered = opt(f"amdgpu-lower-module-lds<{parameters}>", "-mcpu=gfx1200", "-S", stdin=ir)
    sizes, ids, host = kernel_sizes(lowered), kernel_ids(lowered), for_host(lowered)
    for pattern, replacement in TO_RUNTIME.items():
        host = re.sub(pattern, replacement, host)
    host = re.sub(r'"target-cpu"="\w+"', "", host)
    host += "".join(f"declare void @{name}()\n" for name in [*RUNTIME.split(), "first_lane", "kernel_id"])
    rows = ", ".join(f"{{ptr, i32, i32}} {{ptr @{k}, i32 {ids.get(k, 0)}, i32 {size}}}" for k, size in sizes.items())
    host += f"@Kernels = constant [{len(sizes)} x {{ptr, i32, i32}}] [{rows}]\n@KernelCount = constant i32 {len(sizes)}"
    run("llc", "-O0", "-filetype=obj", "-relocation-model=pic", "-o", SCRATCH / "kernels.o", stdin=host)
    subprocess.run(["c++", SCRATCH / "kernels.o", SCRATCH / "waves.o", "-o", SCRATCH / "run"], check=True)
    lines = subprocess.check_output([SCRATCH / "run"], text=True).splitlines()
    return sizes, dict(zip(sizes, map(str.split, lines), strict=True))


def differing(plain, overlaid):
    """Kernels whose results differ, but for reads of LDS that was never written."""
    return {k for k in plain if any(a != b and a != UNSET for a, b in zip(plain[k], overlaid[k], strict=True))}


SCRATCH.mkdir(exist_ok=True)
subprocess.run(["c++", "-O1", "-c", Path(__file__).with_name("waves.cpp"), "-o", SCRATCH / "waves.o"], check=True)
for seed in range(int(os.environ.get("TEST_SEEDS", "2"))):
    ir, hazards = generate(seed, kernels=150)
    plain_sizes, plain = execute(ir, "")
    sizes, overlaid = execute(ir, "overlay")
    wrong = differing(plain, overlaid)
    assert not wrong, (seed, {kernel: hazards[kernel] for kernel in wrong})
    assert all(sizes[kernel] <= plain_sizes[kernel] for kernel in hazards)
    assert all(sizes[kernel] < plain_sizes[kernel] for kernel, hazard in hazards.items() if not hazard), seed

    for condition, guarded in CONDITIONS.items() if seed == 0 else ():
        wrong = differing(plain, execute(ir, "overlay", waived=condition)[1])
        print(f"without {condition}, {len(wrong)} of {len(hazards)} kernels go wrong")
        assert wrong and {hazards[kernel] for kernel in wrong} <= guarded, (condition, [hazards[k] for k in wrong])
