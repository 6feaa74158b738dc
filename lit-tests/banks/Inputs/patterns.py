"""The findings on patterns.hip, against its comments and against the emulator."""

import os
import re
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from findings import HERE, Compiled, assumed

SOURCE = HERE / "patterns.hip"
TEXT = SOURCE.read_text()
NOTES = {
    number: note[1] for number, line in enumerate(TEXT.splitlines(), 1) if (note := re.search(r"; +// (\S+)$", line))
}
THREADS = {name: [int(threads)] for threads, name in re.findall(r"CASE\((\d+), (\w+)\)", TEXT)}
BLOCKS = {
    name: [int(size) for size in shape.split("x")] for name, shape in re.findall(r"KERNEL (\w+_([\dx]+))\(", TEXT)
}


def claims(compiled, kernel):
    """The worst of each line, spelled as in the comments."""
    worst_last = reversed(compiled.conflicts(kernel))
    return {one["source"]["line"]: ">=" * (one["bound"] != "exact") + str(one["ways"]) for one in worst_last}


def unknown_reasons(compiled, kernel):
    return {(one["source"]["line"], one["reason"]) for one in compiled.check(kernel)["unknown"]}


def hold_to_emulator(compiled, kernel):
    """Returns the most ways of each line."""
    table = compiled.device.array([index * 7 % 32 for index in range(256)])
    threads = (THREADS | BLOCKS).get(kernel, [16, 4])
    values = {1: 3, 2: 4} | dict(pair for one in compiled.conflicts(kernel) for pair in assumed(one).items())
    executed = compiled.executed(kernel, table, *values.values(), threads=threads, dynamic_lds=8192, stack=4096)
    seen = Counter({line: max(count["ways"] for count in counts) for line, counts in executed.items()})
    for line, claim in claims(compiled, kernel).items():
        ways = int(claim.removeprefix(">="))
        assert seen[line] == ways or (">=" in claim and seen[line] > ways), (kernel, line, claim, seen[line])
    if not compiled.check(kernel)["unknown"]:
        assert {line for line, ways in seen.items() if ways > 1} == set(claims(compiled, kernel)), (kernel, seen)
    return seen


def without_lines(compiled):
    figures = ("ways", "bound", "instruction", "loop_depth", "variables")
    counts = Counter()
    for kernel in compiled.kernels:
        for one in compiled.conflicts(kernel):
            counts[kernel, *(str(one[figure]) for figure in figures)] += one["count"]
        counts.update({(kernel, one["reason"]): one["accesses"] for one in compiled.check(kernel)["unknown"]})
    return counts


def without_layout(compiled, kernel):
    """A unit of a cached build may order a kernel's variables otherwise."""
    return [one | {"variables": None, "lanes": None} for one in compiled.conflicts(kernel)], compiled.check(kernel)


def optimized(**build):
    compiled = Compiled(SOURCE, BLOCKS, **build)
    found = {line: claim for kernel in compiled.kernels for line, claim in claims(compiled, kernel).items()}
    wanted = {line: note for line, note in NOTES.items() if not note.isalpha()}
    assert found == wanted, sorted(found.items() ^ wanted.items())
    unknown = {pair for kernel in compiled.kernels for pair in unknown_reasons(compiled, kernel)}
    assert unknown <= NOTES.items(), unknown - NOTES.items()
    assert {reason for _, reason in unknown} == {note for note in NOTES.values() if note.isalpha()}, unknown
    for kernel in compiled.kernels:
        hold_to_emulator(compiled, kernel)
    return compiled


def main():
    plain = optimized(gpu="gfx90a", level=2)
    optimized(gpu="gfx942", level=3, route="rdc", partitions=1)

    def first(kernel, *fields):
        return [plain.conflicts(kernel)[0][field] for field in fields]

    assert [one["ways"] for one in plain.conflicts("words")] == [32, 32, 4, 2]
    assert first("nested_loops", "variable", "loop_depth") == ["nested_loops::s", 2]
    assert first("merged", "instruction", "count") == ["ds_read2_b32", 2]
    assert first("dynamic", "variable") == ["given"]
    assert [one["variable"].split("::")[-1] for one in plain.conflicts("calls")] == ["s", "s", "inner"]
    assert not plain.conflicts("harmless_calls")

    assert without_lines(Compiled(SOURCE, BLOCKS, flags=())) == without_lines(plain)

    with patch.dict(os.environ, AMDGPU_RS_CACHE="cache"):
        cached = Compiled(SOURCE, BLOCKS)
    assert len(list(Path("cache").glob("entries-*/*"))) > len(BLOCKS)
    for kernel in plain.kernels:
        assert without_layout(cached, kernel) == without_layout(plain, kernel), kernel

    # Unoptimized code has other instructions, and so other ways.
    unoptimized = Compiled(SOURCE, BLOCKS, level=0)
    for kernel in unoptimized.kernels:
        hold_to_emulator(unoptimized, kernel)
    assert [unoptimized.ways(kernel) for kernel in ("words", "merged", "calls", "padded_32x8")] == [8, 1, 4, 1]


if __name__ == "__main__":
    main()
