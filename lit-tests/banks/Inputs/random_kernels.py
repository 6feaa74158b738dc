"""Kernels with random index expressions: what the report claims, against what the emulator counts."""

import os
import random
from collections import Counter, defaultdict
from math import prod

from findings import HEADER, Compiled, assumed
from machine import GPUS, write

KERNELS_A_MODULE = 25
BYTES = 32768
TYPES = {"unsigned char": 1, "unsigned short": 2, "unsigned": 4, "two": 8, "four": 16}
SHAPES = [(64,), (64,), (128,), (256,), (32,), (96,), (20,), (16, 16), (32, 8), (8, 8), (24, 5), (4, 4, 4), (8, 4, 8)]
FACTORS = [2, 2, 3, 4, 4, 5, 6, 8, 8, 12, 16, 16, 17, 24, 32, 32, 33, 48, 64, 65]
# The kernels' arguments, which the analysis never sees: a < 8, b < 64, 1 <= n <= 9.
LAUNCHES = [(0, 0, 1), (7, 63, 9), (3, 32, 4), (4, 5, 2)]


class Kernel:
    """An expression is its text and the most that it can be.

    A hostile kernel may also read an index from memory, hide its block's shape, or let an argument choose its lanes, its
    index or a divisor. The analysis must then often answer that it does not know.
    """

    def __init__(self, seed, is_hostile):
        self.random, self.is_hostile = random.Random(seed), is_hostile
        self.name, self.shape = f"k{seed}", self.random.choice(SHAPES)
        self.ids = [(axis, size - 1) for axis, size in zip("XYZ", self.shape)]
        if len(self.shape) > 1:
            self.ids.append((f"(Y * {self.shape[0]} + X)", self.shape[0] * self.shape[1] - 1))
        # A block that does not fill a wave has to be given.
        hints = ["settings", "settings", "size"] + ["nothing"] * (len(self.shape) == 1 and self.shape[0] >= 64)
        self.hint = self.random.choice(hints if len(self.shape) == 1 else ["settings"] * 5 + ["size"] * is_hostile)
        self.helpers = []

    def chance(self, share):
        return self.random.random() < share

    def uniform(self, counters):
        return self.random.choice([("a", 7), ("b", 63), ("group()", 1), *counters, *counters])

    def expression(self, depth, counters):
        if depth == 0:
            return ("table[X]", 31) if self.is_hostile and self.chance(0.02) else self.random.choice(self.ids)
        text, most = self.expression(depth - 1, counters)
        constant, shift = self.random.choice(FACTORS), self.random.randint(1, 5)
        other, other_most = self.uniform(counters) if self.chance(0.55) else self.expression(depth - 1, counters)
        all_bits = (1 << max(most, other_most).bit_length()) - 1
        forms = [
            (4, f"{text} * {constant}", most * constant),
            (2, f"{text} << {shift}", most << shift),
            (4, f"{text} * {constant} + {other}", most * constant + other_most),
            (2, f"{text} + {other}", most + other_most),
            (1, f"{text} + {other} * {constant}", most + other_most * constant),
            (1, f"{most} - {text}", most),
            (1, f"{text} >> {shift}", most >> shift),
            (1, f"{text} & {constant - 1}", min(most, constant - 1)),
            (1, f"{text} / {constant}", most // constant),
            (1, f"{text} % {constant}", min(most, constant - 1)),
            (2, f"{text} ^ {other}", all_bits),
            (0.5, f"{text} | {other}", all_bits),
            (0.5, f"{text} < {constant} ? {text} : {other}", max(most, other_most)),
            (0.2, f"{text} * {other}", most * other_most),
            (0.5, f"(unsigned)((int)({text} + {other}) {self.random.choice('/%')} {constant})", most + other_most),
        ]
        forms += [
            (0.3, f"a > 3 ? {text} : {other}", max(most, other_most)),
            (0.3, f"{text} / ({other} + 1)", most),
            (0.3, f"(unsigned)(((int){text} - 9) / ((int){other} + 1) + 9)", most + 9),
        ] * self.is_hostile
        ((_, text, most),) = self.random.choices(forms, [form[0] for form in forms])
        return (f"({text})", most) if most < 1 << 24 else (f"(({text}) & 1023)", 1023)

    def index(self, elements, counters):
        text, most = self.expression(self.random.choice([1, 1, 2, 2, 3]), counters)
        return text if most < elements else f"({text} & {elements // 2 - 1})"

    def guard(self, counters):
        lane, constant = self.random.choice(self.ids)[0], self.random.choice([2, 3, 4, 8, 16, 20, 32, 40])
        forms = [f"{lane} < {constant}", f"{lane} >= {constant}", f"{lane} % {constant} == 0", f"{lane} & {constant}"]
        forms += ["a > 2"] + [f"{lane} < b"] * self.is_hostile
        forms += [form for name, _ in counters for form in (f"{lane} < {name}", f"{lane} % (2 * {name} + 2) == 0")]
        return self.random.choice(forms)

    def loop(self, name):
        rolled, count = "ROLLED " * self.chance(0.7), self.random.choice([2, 3, 4, 8])
        forms = [
            (f"unsigned {name} = 0; {name} < {count}; ++{name}", count - 1),
            (f"unsigned {name} = 0; {name} < n; ++{name}", 8),
            (f"unsigned {name} = 1; {name} < 64; {name} *= 2", 32),
            (f"unsigned {name} = 32; {name} > 0; {name} >>= 1", 32),
            (f"unsigned {name} = X; {name} < 200; {name} += {self.shape[0] + 28}", 199),
        ]
        head, most = self.random.choice(forms)
        return f"{rolled}for ({head})", (name, most)

    def access(self, type, array, counters):
        elements = BYTES // 2 // TYPES[type]
        index, kinds = self.index(elements - 8, counters), ["read"] * 6 + ["pair", "pair", "call"]
        # Waves that wrote one word would race.
        kinds += ["write"] * 4 * (prod(self.shape) <= 64) + ["atomic"] * (type == "unsigned")
        wide = "(unsigned)" * (TYPES[type] < 4)
        match self.random.choice(kinds):
            case "read":
                return f"USE({wide}{array}[{index}]);"
            case "pair":
                return f"USE({array}[{index}] + {array}[{index} + {self.random.choice([1, 1, 2, 5])}]);"
            case "write":
                return f"{array}[{index}] = ({type})(X);"
            case "atomic":
                return f"__hip_atomic_fetch_add(&{array}[{index}], 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);"
        helper = f"{self.name}_{array}"
        self.helpers.append(f"static OUTLINED void {helper}({type} *p, unsigned i) {{ USE({wide}p[i]); }}\n")
        return f"{helper}({array}, {index});"

    def statement(self, array):
        type, heads, counters = self.random.choice([*TYPES, "unsigned", "unsigned", "unsigned"]), [], []
        for name in "ij":
            if self.chance(0.3):
                head, counter = self.loop(name)
                heads, counters = [*heads, head], [*counters, counter]
            if self.chance(0.2):
                heads.append(f"if ({self.guard(counters)})")
        declaration = f"  __shared__ {type} {array}[{BYTES // 2 // TYPES[type]}]; KEEP({array});\n"
        return f"{declaration}  {' '.join(heads)} {{\n    {self.access(type, array, counters)}\n  }}\n  sync();\n"

    def source(self):
        body = "".join(self.statement(array) for array in ["first", "second"][: self.random.randint(1, 2)])
        size = f"EXACTLY({prod(self.shape)})" * (self.hint == "size")
        # A kernel that reads no other id than x is taken to be launched along x.
        ids = "USE(Y + Z);" * (len(self.shape) > 1)
        head = f"KERNEL {size} {self.name}(const unsigned *table, unsigned a, unsigned b, unsigned n)"
        return f"{''.join(self.helpers)}{head} {{ {ids}\n{body}}}\n"


def compare(compiled, kernel, table, totals):
    """Returns what is wrong."""
    conflicts, check = compiled.conflicts(kernel.name), compiled.check(kernel.name)
    claims, seen, wrong = Counter(), Counter(), []
    # An access that the optimizer moved out of a loop has no line, and then the whole kernel counts as one.
    lines = {line for line, _ in compiled.lines.values()}
    has_lines = all(conflict["source"] and conflict["source"]["line"] in lines for conflict in conflicts)
    placed = [(conflict["source"]["line"] if has_lines else 0, conflict) for conflict in conflicts]
    witnessed = {line for line, conflict in placed if "assumes" in conflict}
    for line, conflict in placed:
        if "assumes" not in conflict:
            claims[line] = max(claims[line], conflict["ways"])
            continue
        for others in LAUNCHES[:2]:
            arguments = [assumed(conflict).get(position, value) for position, value in enumerate(others, 1)]
            executed = compiled.executed(kernel.name, table, *arguments, threads=kernel.shape)
            counts = executed[line] if has_lines else sum(executed.values(), [])
            if all(count["ways"] < conflict["ways"] for count in counts):
                wrong.append(f"line {line} lacks {conflict['ways']} ways with {arguments}, for {conflict['assumes']}")
    at_least = witnessed | {line for line, conflict in placed if conflict["bound"] != "exact"}
    for arguments in LAUNCHES:
        executed = compiled.executed(kernel.name, table, *arguments, threads=kernel.shape, groups=2)
        for line, counts in executed.items() if has_lines else [(0, sum(executed.values(), []))]:
            ways, claim = max(count["ways"] for count in counts), claims[line]
            seen[line] = max(seen[line], ways)
            # A claim is about an instruction that runs, and unrolling leaves copies that some launches skip.
            copies = [
                at for at, name in compiled.lines.values() if (at == line or not has_lines) and name.startswith("ds_")
            ]
            is_exact = claim and line not in at_least and not check["unknown"]
            if (len(counts) >= len(copies) and ways < claim) or (is_exact and ways > claim):
                wrong.append(f"line {line} has {ways} ways with {arguments}, not {claim}")
            if ways > (check["most_ways"] or ways):
                wrong.append(f"line {line} has {ways} ways with {arguments}, over the bound of {check['most_ways']}")
    missed = [line for line, ways in seen.items() if ways > 1 and not claims[line] and line not in witnessed]
    totals.update(
        seen=sum(ways > 1 for ways in seen.values()), missed=len(missed), kernels=1, without_lines=int(not has_lines)
    )
    totals.update(claims=len(+claims), witnessed=len(witnessed), exact=len(set(+claims) - at_least))
    totals.update(f"missed: {min(compiled.reasons(kernel.name), default='?')}" for _ in missed)
    if missed and "TEST_SHOW_MISSED" in os.environ:
        print(
            "missed", kernel.name, kernel.shape, kernel.hint, [(line, seen[line]) for line in missed], check["unknown"]
        )
    return wrong


def found(totals):
    return 1 - totals["missed"] / totals["seen"]


def try_module(seeds, family, totals):
    kernels = [Kernel(seed, family == "hostile") for seed in seeds]
    number = seeds[0] // KERNELS_A_MODULE
    source = write(HEADER + "".join(kernel.source() for kernel in kernels), ".hip")
    blocks = {kernel.name: list(kernel.shape) for kernel in kernels if kernel.hint == "settings"}
    # Unoptimized code is slow to run, so only some modules are also built that way.
    for level in [[2, 3, 1, 3, 2][number % 5]] + [0] * (number % 8 == 0):
        compiled = Compiled(source, blocks, gpu=GPUS[number % 2], level=level)
        table = compiled.device.array([index * 7 % 32 for index in range(256)])
        for kernel in kernels:
            for wrong in compare(compiled, kernel, table, totals[family if level else "unoptimized"]):
                yield f"{source} at -O{level}, {kernel.name}: {wrong}"


def main():
    first, count = int(os.environ.get("TEST_FIRST_SEED", 0)), int(os.environ.get("TEST_SEEDS", 150))
    totals, failures = defaultdict(Counter), []
    for start in range(first, first + count, KERNELS_A_MODULE):
        for family in ("ordinary", "hostile"):
            failures += try_module(range(start, min(start + KERNELS_A_MODULE, first + count)), family, totals)
    for family, counts in totals.items():
        print(f"{family}: found {found(counts):.1%}", dict(sorted(counts.items())))
    assert not failures, "\n".join(failures)
    assert found(totals["ordinary"]) >= 0.8
    assert totals["ordinary"]["without_lines"] <= count / 10


if __name__ == "__main__":
    main()
