import re
import subprocess

from lds_modules import SEEDS, Module
from llvm_tools import MAJOR, opt
from lowered import first_numbers, kernel_ids, kernel_sizes, look_ups

STOCK_22 = "/usr/lib/llvm-22/bin/opt"


def stock(ir, *flags):
    command = [STOCK_22, "-passes=amdgpu-lower-module-lds", "-S", *flags]
    done = subprocess.run(command, input=ir, capture_output=True, text=True)
    assert done.returncode == 0 or "multiple kernels" in done.stderr, done.stderr
    return done.stdout


def layout(ir):
    """Generated types and globals, with their addresses, and each kernel's size and id."""
    numbers = first_numbers(ir)
    lines = "\n".join(sorted(re.findall(r"^[%@]llvm\.amdgcn\..*", ir, re.M)))
    lines = re.sub(r"!\d+", lambda node: str(numbers[node[0]]), lines)
    if MAJOR <= 20:
        # There, a struct that the back end would re-align is only declared.
        lines = re.sub(r"(internal|external)( addrspace\(3\) global \S+?\.t)( poison)?", r"\2", lines)
    return lines, kernel_sizes(ir), kernel_ids(ir)


compared = 0
for seed in SEEDS:
    ir = Module(seed).ir
    # Stock cannot look a variable up for a phi in the entry block's successor.
    ir = re.sub(r"phi (ptr addrspace\(3\)) \[ (\S+), %entry \]", r"getelementptr i8, \1 \2, i32 0", ir)
    for strategy in ("module", "table", "kernel", "hybrid"):
        flags = [f"-amdgpu-lower-module-lds-strategy={strategy}", f"-amdgpu-super-align-lds-globals={seed % 4 > 0}"]
        if theirs := stock(ir, *flags):
            ours = opt("amdgpu-lower-module-lds", "-S", *flags, stdin=ir)
            assert layout(ours) == layout(theirs), (seed, strategy, layout(ours), layout(theirs))
            compared += 1
    packed = opt("amdgpu-lower-module-lds", "-S", flags[1], stdin=ir)
    assert look_ups(packed) <= look_ups(theirs), seed
    assert all(size <= kernel_sizes(theirs)[name] for name, size in kernel_sizes(packed).items()), seed
assert compared >= 3 * len(SEEDS)
