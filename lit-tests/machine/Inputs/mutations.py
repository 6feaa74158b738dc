import re
from pathlib import Path

from emulator import Fault, faults
from machine import GPUS, Build

VALUES = [7 * thread % 101 for thread in range(128)]
WANTED = [VALUES[thread] + 127 - thread + VALUES[thread ^ 64] for thread in range(128)]


def run(build, assembly):
    gpu = build.load_assembly(assembly)
    gpu.launch("twice", data := gpu.array(VALUES), 0, threads=128)
    assert data.read() == WANTED


def without_each(pattern, assembly):
    end = assembly.index("\nonce:")
    return [assembly[: line.start()] + assembly[line.end() :] for line in re.finditer(pattern, assembly[:end])]


def changed(pattern, change, assembly):
    """Changes the number that follows each match."""
    text, count = re.subn(rf"({pattern}\s+)(\d+)", lambda found: f"{found[1]}{change(int(found[2]))}", assembly)
    assert count, pattern
    return text


for name in GPUS:
    build = Build(name, lower="strategy=table")
    assembly = build.assembly(Path(__file__).with_suffix(".hip"))
    run(build, assembly)

    barriers = without_each(r"\ts_barrier\n", assembly)
    assert len(barriers) == 2
    for mutant in barriers:
        with faults("race", "kernel twice", "wave", "ds_", "mirror"):
            run(build, mutant)

    # Some waits are redundant, and the result must then be right. Each kind of load has one that is not.
    loads = set()
    for mutant in without_each(r"\ts_waitcnt .*\n", assembly):
        try:
            run(build, mutant)
        except Fault as fault:
            assert fault.kind == "in-flight", fault
            loads.add(re.search(r"see `([a-z]+)_", fault.message)[1])
    assert loads >= {"s", "global", "ds"}, loads

    for kind, words, pattern, change in [
        ("lds-bounds", "of 1532", r"\.amdhsa_group_segment_fixed_size", lambda size: max(size - 4, 0)),
        ("lds-bounds", "of 1535", r"\.group_segment_fixed_size:", lambda size: size - 1),
        ("stack-bounds", "of 16", r"\.private_segment_fixed_size:", lambda _: 16),
        ("register-bounds", "VGPRs", r"\.vgpr_count:", lambda count: count - 1),
        ("register-bounds", "declares 8", r"\.amdhsa_accum_offset.*?", lambda _: 8),
        ("register-bounds", "SGPRs", r"\.sgpr_count:", lambda count: count - 7),
    ]:
        with faults(kind, words):
            run(build, changed(pattern, change, assembly))

    # The entries are the addresses of `cells` under `once` and under `twice`, where it follows `own`.
    entry = r"(llvm\.amdgcn\.lds\.offset\.table:\n.*\n\s+\.long\s+)(\S+)"
    for kind, shift in [("lds-bounds", "+4"), ("race", "-768")]:
        mutant, count = re.subn(entry, rf"\1\2{shift}", assembly)
        assert count == 1
        with faults(kind):
            run(build, mutant)
