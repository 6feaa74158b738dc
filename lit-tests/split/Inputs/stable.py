import json
from pathlib import Path

from linked import TARGET, compare, link, split
from llvm_tools import opt, run

HIP = ["-xhip", "--offload-arch=gfx90a", "-nogpulib", "-nogpuinc", "--offload-device-only", "--no-gpu-bundle-output"]
# Each kernel has a shared local variable, a helper with LDS, LDS of its own, and a source offset.
SOURCE = """
#define KERNEL(name, size, more) extern "C" __attribute__((global)) void name(int *p) { \\
  __attribute__((shared)) volatile int own[size]; own[*p] = helper(*p) + counter++; asm volatile("s_nop 0"); more; }
static __attribute__((device)) int counter;
static __attribute__((device, noinline)) int helper(int i) { __attribute__((shared)) volatile int a[9]; return a[i]; }
""" + "".join(f"KERNEL(k{number}, 4, )\n" for number in range(12))


def parts(source, strategy):
    """The bytes of each, and the part of each kernel."""
    Path("k.hip").write_text(source)
    run("clang", *HIP, "-O2", "-emit-llvm", "-c", "k.hip", "-o", "k.bc")
    opt(f"amdgpu-lower-module-lds<strategy={strategy}>", *TARGET, "k.bc", "-o", "whole.bc")
    files = split("whole.bc", "part", 4, ["stable", "manifest=parts.json"])
    manifest = json.loads(Path("parts.json").read_text())
    assert manifest["grouping"] == "stable"
    homes = {kernel: number for number, part in enumerate(manifest["parts"]) for kernel in part["kernels"]}
    return [file.read_bytes() for file in files], homes


# `packed` may move the LDS of a function whenever a kernel's changes.
for strategy, source in [
    ("module", SOURCE),
    ("packed", SOURCE.replace("__attribute__((shared)) volatile int a", "volatile int a")),
]:
    before, homes = parts(source, strategy)
    assert len(set(homes.values())) > 2
    compare(Path("whole.bc"), [Path(f"part{number}") for number in range(4)])
    for kernel, edited in [
        ("k3", source.replace("k3, 4, ", "k3, 4, " + "own[1] = own[2];" * 300)),
        ("k5", source.replace("k5, 4", "k5, 400")),
        ("k0", source.replace("KERNEL(k0, 4, )", "")),
        ("added", source.replace("KERNEL(k0", "KERNEL(added, 8, )\nKERNEL(k0")),
    ]:
        after, new_homes = parts(edited, strategy)
        changed = [number for number in range(4) if before[number] != after[number]]
        assert changed == [(new_homes | homes)[kernel]], (kernel, changed)

# Two modules with the same source name and local names still link together.
for name in "ab":
    kernels = (
        f"define amdgpu_kernel void @{name}{number}() {{ store volatile i32 1, ptr addrspace(1) @v\n ret void }}\n"
        for number in range(8)
    )
    Path(f"{name}.ll").write_text('source_filename = "k"\n@v = internal addrspace(1) global i32 0\n' + "".join(kernels))
both = link([*split("a.ll", "a", 2, ["stable"]), *split("b.ll", "b", 2, ["stable"])], "both.co")
assert run("llvm-nm", both).count("v.split.") == 2
