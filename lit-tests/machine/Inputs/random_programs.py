"""Builds modules of the three generators in random ways, and runs every kernel.

The modules of a batch are each lowered and compiled alone, and linked together. A batch that fails keeps its files.
"""

import os
import random
import shutil
import sys
from collections import Counter
from contextlib import chdir
from dataclasses import replace
from functools import cache, partial

from emulator import Device, Fault
from llvm_tools import MAJOR, opt
from machine import GPUS, Build, link, write
from traced import Lowering, Overlay, Split

FIRST = int(os.environ.get("TEST_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("TEST_SEEDS", "40")))
BATCH = 10
KINDS = [Lowering] * 6 + [Overlay] * 2 + [Split] * 2
tally = Counter()


def choose(program, common):
    dice = random.Random(f"build {program.seed}")
    build = replace(common, level=dice.choice([0, 1, 2, 2, 3]), lower=dice.choice(program.lowerings))
    if isinstance(program, Split):
        choices = ["max-depth=3", "no-externalize-globals", "no-externalize-address-taken"]
        split = tuple(choice for choice in choices if dice.random() < 0.25)
        return replace(build, route="split", parts=dice.randint(2, 3), split=split)
    # lld's partitions can lose a function that only a table refers to.
    partitions = 1 if isinstance(program, Lowering) else build.partitions
    return replace(build, route=dice.choice(["clang"] * 5 + ["rdc"]), partitions=partitions)


def source_for(program, build):
    # LLVM 19's back end crashes on a local function that nothing calls.
    return write(opt("globaldce", "-S", stdin=program.ir) if MAJOR == 19 and not build.level else program.ir, ".ll")


def failure(program, load):
    try:
        program.check(load())
    except (Fault, AssertionError) as error:
        return f"{type(error).__name__}: {error}"


def run_batch(number, seeds):
    common = Build(GPUS[number % 2], version=5 + number // 2 % 2)
    programs = [KINDS[seed % len(KINDS)](seed) for seed in seeds]
    builds = [choose(program, common) for program in programs]
    jobs = [(program, build, source_for(program, build)) for program, build in zip(programs, builds, strict=True)]

    @cache
    def together():
        objects = [path for _, build, source in jobs if build.route != "rdc" for path in build.objects(source)]
        return Device(link(objects))

    for program, build, source in jobs:
        tally.update({"modules": 1, "kernels": len(program.kernels)})
        if problem := failure(program, partial(build.load, source) if build.route == "rdc" else together):
            route = "clang" if build.route == "split" else build.route
            stock = failure(program, partial(replace(build, plugin=False, route=route).load, source))
            print(f"seed {program.seed}, {source}, {build}\n  ours: {problem}\n  stock: {stock}", file=sys.stderr)
            tally["failed"] += 1


for number in range(SEEDS.start // BATCH, -(-SEEDS.stop // BATCH)):
    folder, failed = f"batch{number}", tally["failed"]
    os.mkdir(folder)
    with chdir(folder):
        run_batch(number, [seed for seed in range(number * BATCH, (number + 1) * BATCH) if seed in SEEDS])
    if tally["failed"] == failed:
        shutil.rmtree(folder)
print(dict(tally))
assert tally["modules"] == len(SEEDS) and not tally["failed"]
