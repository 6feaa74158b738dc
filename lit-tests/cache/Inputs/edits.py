import os
import random
import shutil

from cached import hip, link, seeds
from edited_programs import Program
from emulator import Device
from llvm_tools import run

RDC = ["-fgpu-rdc", "-emit-llvm", "-c"]
MODES = [[], RDC, [*RDC, "-foffload-lto"]]
FLAGS = ["-O1", "-O3", "-ffast-math", "-g", "-gline-tables-only", "-DUNUSED", "-mllvm=-unroll-count=2"]


def build(program, mode, flags, cache):
    """The compiles, and what made the code object."""
    texts = enumerate(program.texts(is_alone=not mode))
    compiles = [hip(text, "-w", *mode, *flags, f"-cuid={number}", cache=cache) for number, text in texts]
    if not mode:
        return compiles, compiles[0]
    link_flags = ["--no-undefined", "-plugin-opt=-amdgpu-internalize-symbols"]
    return compiles, link([done.output for done in compiles], *link_flags, cache=cache)


def results(program, done):
    """Variables last from launch to launch, so the second round sees what other kernels stored."""
    device = Device(done.output)
    cell = device.array([0], "I")
    for x in 4, 9:
        for name in sorted(program.kernels):
            device.launch(name, cell, x, stack=8192)
            yield name, cell.read()


def has_counts(done):
    """Bitcode is not cut if assembly names a static variable, and a module without a function can have no remark."""
    if not done.errors:
        return "\ndefine " in run("llvm-dis", done.output, "-o", "-")
    return "a local symbol that assembly names" not in done.errors


def check(seed):
    """Returns the hits."""
    r = random.Random(seed)
    program, mode, flags, hits = Program(r), MODES[seed % 3], r.sample(FLAGS, r.randint(0, 1)), 0
    for step in range(3):
        most_misses = program.edit() if step else None
        if step and r.random() < 0.1:
            flags, most_misses = r.sample(FLAGS, 1), None
        compiles, warm = build(program, mode, flags, "cache")
        _, uncut = build(program, mode, flags, None)
        assert list(results(program, warm)) == list(results(program, uncut)), (seed, step)

        cut = list(filter(has_counts, compiles))
        has_lines = any(flag.startswith("-g") for flag in flags)
        assert most_misses is None or has_lines or sum(done.misses for done in cut) <= most_misses, (seed, step)
        hits += sum(done.counts[0] for done in cut) + (warm.counts[0] if mode else 0)

    shutil.rmtree("empty", ignore_errors=True)
    cold_compiles, cold = build(program, mode, flags, "empty")
    assert [done.bytes for done in [*compiles, warm]] == [done.bytes for done in [*cold_compiles, cold]], seed
    return hits


first = int(os.environ.get("TEST_FIRST_SEED", 0))
hits = sum(check(first + seed) for seed in seeds(9))
print(f"{len(seeds(9))} programs, {hits} hits")
assert hits > 3 * len(seeds(9)), hits
