import random
import shutil

from cached import hip, seeds

TYPES = ["int", "long", "short", "float"]
FLAGS = [
    [],
    ["-O1"],
    ["-O3"],
    ["-ffast-math"],
    ["-g"],
    ["-gline-tables-only"],
    ["-DUNUSED"],
    ["-mllvm=-unroll-count=2"],
]


class Source:
    """Helpers call only earlier ones. Each kernel calls a few, and may use any variable."""

    def __init__(self, seed):
        self.random = r = random.Random(seed)
        self.type, self.constant, self.table, self.blank_lines, self.flags = "int", 3, [1, 2, 3], 0, []
        self.helpers = []
        for number in range(6):
            self.helpers.append(self.body(r.sample(range(number), min(number, r.randint(0, 2)))))
        self.qualifiers = [r.choice(["static", "inline", "", "static __attribute__((noinline))"]) for _ in self.helpers]
        self.kernels = {}
        for _ in range(4):
            self.add_kernel()

    def body(self, callees):
        r = self.random
        terms = [f"f{callee}(x + {r.randint(0, 9)})" for callee in callees]
        uses = [
            "CONSTANT",
            "table[x]",
            "large[x]",
            "counter++",
            "own++",
            "tile[x]++",
            "int(cells[x].value)",
            '"text"[x]',
        ]
        return " + ".join([str(r.randint(1, 999)), *terms, *r.sample(uses, r.randint(0, 2))])

    def add_kernel(self):
        self.kernels[f"k{len(self.kernels)}"] = self.body(self.random.sample(range(6), self.random.randint(0, 2)))
        self.kernels = dict(self.random.sample(list(self.kernels.items()), len(self.kernels)))

    def edit(self):
        """Returns the most units that may miss, if the edit has a bound."""
        r = self.random
        match r.choice(["callee", "constant", "table", "type", "kernel", "new kernel", "lines", "flags"]):
            case "callee":
                self.helpers[r.randrange(6)] += f" + {r.randint(1, 999)}"
            case "constant":
                self.constant += 1
            case "table":
                self.table[r.randrange(3)] += 1
            case "type":
                self.type = r.choice(TYPES)
            case "kernel":
                self.kernels[r.choice(list(self.kernels))] += f" + {r.randint(1, 999)}"
                return 1
            case "new kernel":
                self.add_kernel()
            case "lines":
                self.blank_lines += 1
                return 0
            case "flags":
                self.flags = r.choice(FLAGS)

    def text(self):
        table = ", ".join(map(str, self.table))
        lines = [""] * self.blank_lines + [
            f"constexpr int CONSTANT = {self.constant}; struct Cell {{ char tag; {self.type} value; }};",
            f"static DEVICE const int table[] = {{{table}}}; static DEVICE int large[500] = {{{table}}};",
            "DEVICE int counter; static DEVICE int own; DEVICE Cell cells[4]; static SHARED int tile[64];",
        ]
        for number, (qualifier, body) in enumerate(zip(self.qualifiers, self.helpers)):
            lines.append(f"{qualifier} DEVICE int f{number}(int x) {{ return {body}; }}")
        lines += [f"KERNEL {name}(int *p, int x) {{ *p = {body}; }}" for name, body in self.kernels.items()]
        return "\n".join(lines)


hits = 0
for seed in seeds(5):
    source = Source(seed)
    hip(source.text())
    for step in range(7):
        most_misses = source.edit()
        warm = hip(source.text(), "-w", *source.flags)
        shutil.rmtree("empty", ignore_errors=True)
        assert warm.bytes == hip(source.text(), "-w", *source.flags, cache="empty").bytes, (seed, step)
        has_lines = any(flag.startswith("-g") for flag in source.flags)
        assert most_misses is None or has_lines or warm.misses <= most_misses, (seed, step, warm.errors)
        hits += warm.counts[0]
assert hits > 10 * len(seeds(5)), hits
