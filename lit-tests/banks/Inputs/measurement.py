from findings import HEADER, Compiled
from machine import write

SIZES = range(1, 21)
BODY = "() { __shared__ unsigned array[32 * 64]; KEEP(array); USE(array[32 * X]); }\n"

# A block's size is either fixed in the source, or given by the settings.
source = "".join(f"KERNEL EXACTLY({size}) fixed{size}{BODY}KERNEL given{size}{BODY}" for size in SIZES)
compiled = Compiled(write(HEADER + source, ".hip"), {f"given{size}": size for size in SIZES})
for size in SIZES:
    for kernel in (f"fixed{size}", f"given{size}"):
        (count,) = compiled.device.conflicts(kernel, threads=size)
        assert count["extra_turns"] == compiled.ways(kernel) - 1 == size - 1, (kernel, count, compiled.ways(kernel))
        assert compiled.check(kernel)["most_ways"] == size and not compiled.reasons(kernel)
