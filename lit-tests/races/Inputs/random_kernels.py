"""Random kernels that are right with all their barriers, of which some are then removed."""

import os
import random
from collections import Counter
from math import prod
from pathlib import Path

from findings import Compiled, assumed
from machine import GPUS, write
from witnesses import is_confirmed, races_on_emulator

KERNELS_A_MODULE = 25
HEADER = f'#include "{Path(__file__).with_name("races.h")}"\n'
SHAPES = [(128,), (128,), (256,), (256,), (192,), (96,), (16, 16), (32, 4), (8, 4, 4)]
TYPES = ["unsigned"] * 4 + ["unsigned char", "unsigned short", "unsigned long"]
# The arguments `rounds`, `limit` and `flag`, which the analysis never sees.
LAUNCHES = [(3, 256, 1), (2, 100, 0)]
BARRIER = "SYNC;"


class Kernel:
    """Each step ends in a barrier. A step's threads write different elements, and read none that others write."""

    def __init__(self, seed):
        self.random, self.name = random.Random(seed), f"k{seed}"
        self.shape = self.random.choice(SHAPES)
        self.threads, self.helpers = prod(self.shape), []
        self.types = {array: self.random.choice(TYPES) for array in "abc"[: self.random.randint(1, 3)]}
        self.is_dynamic = self.chance(0.15)

    def chance(self, share):
        return self.random.random() < share

    def permutation(self, counter):
        size, shift = self.threads, self.random.choice([1, 5, 32, 64, 65])
        forms = ["t", "t", f"{size - 1} - t", f"(t + {shift}) % {size}", f"t * 7 % {size}", "t ^ 1", "t ^ 16"]
        forms += [f"t % 8 * {size // 8} + t / 8", f"(t + 32 * {counter}) % {size}"]
        return self.random.choice(forms)

    def index(self, counter):
        forms = [self.permutation(counter)] * 12 + ["0", "t / 2", "t / 64", "t % 64", f"{self.threads - 1}"]
        return self.random.choice([*forms, f"in[t] % {self.threads}"])

    def guarded(self, text):
        guards = ["t < 64", "t >= 64", "t == 0", "t % 2", "t % 64 == 63", "t < limit", "t < limit", "flag", "in[t] & 4"]
        return f"if ({self.random.choice(guards)}) {{ {text} }}" if self.chance(0.3) else text

    def step(self, counter="1"):
        array, size = self.random.choice(list(self.types)), self.threads
        own, any_index = self.permutation(counter), self.index(counter)
        match self.random.choice(["write"] * 4 + ["read"] * 4 + ["move", "move", "atomic", "tree", "call", "sweep"]):
            case "write":
                body = self.guarded(f"{array}[{own}] = v += in[t] + 1;")
            case "read":
                body = self.guarded(f"v = 3 * v + {array}[{any_index}];")
            case "move":
                body = f"v += {array}[{any_index}];\n{BARRIER}\n{array}[{own}] = v;"
            case "atomic" if self.types[array] == "unsigned":
                body = self.guarded(f"ADD(&{array}[{any_index}], v);")
            case "tree":
                add = f"if (t < half) {array}[t] += {array}[t + half];"
                return f"for (unsigned half = {size // 2}; half > 0; half /= 2) {{\n{add}\n{BARRIER}\n}}"
            case "call":
                name = f"{self.name}_{len(self.helpers)}"
                head = f"static OUTLINED unsigned {name}({self.types[array]} *s, const unsigned *in, unsigned t, unsigned v)"
                swap = f"s[{self.permutation(1)}] = v;\n{BARRIER}\nreturn v + s[{self.index(1)}];"
                self.helpers.append(f"{head} {{\n{swap}\n}}\n")
                body = f"v = {name}({array}, in, t, v);"
            case _:
                body = f"for (unsigned j = 0; j < {size}; j += 24) v = 3 * v + {array}[j];"
        return f"{body}\n{BARRIER}"

    def part(self):
        if self.chance(0.65):
            return self.step()
        count = self.random.choice(["2", "3", "rounds", "rounds", "rounds", "in[0] % 3 + 2"])
        steps = "\n".join(self.step("i") for _ in range(self.random.randint(1, 3)))
        return f"{'ROLLED ' * self.chance(0.5)}for (unsigned i = 0; i < {count}; ++i) {{\n{steps}\n}}"

    def source(self):
        """Returns it, and whether it has lost a barrier."""
        body = "\n".join(self.part() for _ in range(self.random.randint(2, 5)))
        arrays = [f"__shared__ {type} {array}[{self.threads}];" for array, type in self.types.items()]
        if self.is_dynamic:
            arrays[0] = f"extern __shared__ {self.types['a']} {self.name}_a[]; auto *a = {self.name}_a;"
        x, y, _ = (*self.shape, 1, 1)[:3]
        start = f"unsigned t = {['X', f'X + {x} * Y', f'X + {x} * (Y + {y} * Z)'][len(self.shape) - 1]}, v = in[t];"
        fill = " ".join(f"{array}[t] = in[t] + {number};" for number, array in enumerate(self.types))
        total = " + ".join(f"{array}[t]" for array in self.types)
        head = f"KERNEL {self.name}(unsigned *out, const unsigned *in, unsigned rounds, unsigned limit, unsigned flag)"
        text = f"{''.join(self.helpers)}{head} {{\n{' '.join(arrays)}\n{start}\n{fill} sync();\n{body}\nout[t] = v + {total};\n}}\n"
        first, *rest = text.split(BARRIER)
        lost = self.random.sample(range(len(rest)), self.random.choice([0, 1, 1, 1, 1, 2]))
        return first + "".join("sync();" * (at not in lost) + after for at, after in enumerate(rest)), bool(lost)


def compare(compiled, kernel, has_lost_barrier, buffers, totals):
    """Returns what is wrong."""
    report, device = compiled.kernels[kernel.name], compiled.device
    launch, lds = {"threads": kernel.shape, "dynamic_lds": 8 * kernel.threads}, report["lds"]
    is_seen = any(races_on_emulator(device, kernel.name, *buffers, *values, **launch) for values in LAUNCHES)
    assert has_lost_barrier or not is_seen, f"{kernel.name} races with all its barriers"
    totals.update(kernels=1, seen=is_seen, found=is_seen and bool(lds["races"]), witnesses=len(lds["races"]))
    totals.update(without_guess=is_seen and any(not race["assumes"] for race in lds["races"]))
    if is_seen and not lds["races"] and "TEST_SHOW_MISSED" in os.environ:
        print("missed", compiled.path, kernel.name, lds["race_check"])
    for race in lds["races"]:
        # It must hold whatever the other arguments are. No more than 12 rounds were run.
        for values in LAUNCHES:
            rounds, *others = (assumed(race).get(position, value) for position, value in enumerate(values, 2))
            if not is_confirmed(device, report, race, *buffers, min(rounds, 16), *others, **launch):
                yield f"{race} is not confirmed for {values}"
    yield from lds["divergent_barriers"] + lds["out_of_bounds"]


def try_module(seeds, totals):
    kernels, number = [Kernel(seed) for seed in seeds], seeds[0] // KERNELS_A_MODULE
    texts, losses = zip(*(kernel.source() for kernel in kernels))
    source, level = write(HEADER + "".join(texts), ".hip"), [2, 3, 0, 1, 3, 2, 3][number % 7]
    compiled = Compiled(source, {it.name: list(it.shape) for it in kernels}, gpu=GPUS[number % 2], level=level)
    buffers = compiled.device.array(256), compiled.device.array(random.Random(number).choices(range(1 << 20), k=256))
    for kernel, has_lost_barrier in zip(kernels, losses):
        for wrong in compare(compiled, kernel, has_lost_barrier, buffers, totals):
            yield f"{source} at -O{level}, {kernel.name}: {wrong}"


first, count = int(os.environ.get("TEST_FIRST_SEED", 0)), int(os.environ.get("TEST_SEEDS", 75))
totals, failures = Counter(), []
for start in range(first, first + count, KERNELS_A_MODULE):
    failures += try_module(range(start, min(start + KERNELS_A_MODULE, first + count)), totals)
print(dict(totals))
assert not failures, "\n".join(failures)
assert totals["found"] >= 0.8 * totals["seen"] > 0
