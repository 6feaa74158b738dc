"""Random call graphs, against llc and against what their inline assembly is known to use."""

import random
import re
import sys

from llvm_tools import MAJOR, opt, run
from oracle import TRIPLE, by_name, expect, llc, report

TARGETS = ["gfx700", "gfx803 -xnack", "gfx900", "gfx908", "gfx90a -xnack", "gfx942", "gfx1030", "gfx1100", "gfx1200"]


class Function:
    def __init__(self, rng, name, callees, cpu, attributes):
        self.name, self.callees = name, callees
        self.vgprs = rng.choice([1, rng.randint(1, 60), rng.randint(1, 120)])
        clobbers = [f"v{self.vgprs - 1}"] + [f"s{rng.randint(34, 90)}"] * (rng.random() < 0.3)
        clobbers += ["vcc"] * (rng.random() < 0.2)
        clobbers += [f"a{rng.randint(0, 40)}"] * (cpu in ("gfx908", "gfx90a", "gfx942") and rng.random() < 0.2)
        lines = []
        if rng.random() < 0.5:
            lines += [
                f"%frame = alloca [{rng.randint(1, 900)} x i8], align {rng.choice([4, 4, 16, 128])}, addrspace(5)",
                "store volatile i8 0, ptr addrspace(5) %frame",
            ]
        if rng.random() < 0.3:
            lines += ["store volatile i32 0, ptr %p"]
        lines += ['call void asm sideeffect "", "{}"()'.format(",".join(f"~{{{name}}}" for name in clobbers))]
        lines += [f"call void @{callee}(ptr %p)" for callee in callees]
        if callees and not name.startswith("k") and rng.random() < 0.3:
            lines[-1] = "tail " + lines[-1]
        kind = "amdgpu_kernel" if name.startswith("k") else rng.choice(["", "hidden", "linkonce_odr hidden"])
        attributes += ' noinline "amdgpu-flat-work-group-size"="1,256"'
        body = "\n  ".join([*lines, "ret void"])
        self.text = f"define {kind} void @{name}(ptr %p) {attributes} {{\n  {body}\n}}\n"


def graph(rng, cpu, has_cycles):
    names = [f"f{n}" for n in range(12)]

    def some(choices):
        return rng.sample(choices, min(len(choices), rng.choice([0, 1, 1, 2, 3])))

    attributes = "" if has_cycles else "norecurse"
    functions = [
        Function(rng, name, some(names if has_cycles else names[n + 1 :]), cpu, attributes)
        for n, name in enumerate(names)
    ]
    return functions + [Function(rng, f"k{n}", some(names), cpu, attributes) for n in range(8)]


def text(functions):
    return "".join(function.text for function in functions)


def own_figures_in_assembly(ir, flags):
    """LLVM 22 prints each total as a formula whose first number is the function's own."""
    assembly = run("llc", TRIPLE, *flags, stdin=ir)
    keys = {"num_vgpr": "vgprs", "num_agpr": "agprs", "numbered_sgpr": "sgprs", "private_seg_size": "frame_bytes"}
    found = re.findall(r"^\s*\.set (?:\.L)?([fk]\d+)\.(\w+), (?:max\()?(\d+)", assembly, re.M)
    return {(name, keys[key]): int(value) for name, key, value in found if key in keys}


def acyclic(rng, cpu, flags):
    functions = graph(rng, cpu, has_cycles=False)
    ours, stock = report(text(functions), *flags), llc(text(functions), *flags)
    expect([kernel["name"] for kernel in ours["kernels"]], sorted(stock), flags)
    for kernel in ours["kernels"]:
        right = stock[kernel["name"]]
        for figures in ("declared", "needed"):
            expect(kernel[figures], right["declared"], flags, kernel["name"], figures)
        expect(kernel["occupancy"]["waves"], right["waves"], flags, kernel["name"])
        expect({kernel["bounds"][figure] for figure in ("registers", "stack", "lds")}, {"exact"}, flags, kernel["name"])
    if MAJOR >= 22:
        printed, measured = own_figures_in_assembly(text(functions), flags), by_name(ours["functions"])
        expect(len(printed), 4 * len(functions), flags)
        expect({(name, key): measured[name]["own"][key] for name, key in printed}, printed, flags)
    rng.shuffle(functions)
    expect(report(text(functions), *flags), ours, flags, "shuffled")
    return len(stock)


def reached(functions, name):
    callees = {function.name: function.callees for function in functions}
    seen, pending = {name}, [name]
    while pending:
        fresh = set(callees[pending.pop()]) - seen
        seen |= fresh
        pending += fresh
    return seen


def cyclic(rng, cpu, flags):
    functions = graph(rng, cpu, has_cycles=True)
    ours, stock = report(text(functions), *flags), llc(text(functions), *flags)
    repaired = llc(opt("amdgpu-resource-usage<annotate>", TRIPLE, "-S", *flags, stdin=text(functions)), *flags)
    promised = by_name(report(text(functions), *flags, parameters="annotate")["kernels"])
    short = 0
    for kernel in ours["kernels"]:
        name, below = kernel["name"], reached(functions, kernel["name"])
        expect(kernel["declared"], stock[name]["declared"], flags, name)
        own = [function["own"] for function in ours["functions"] if function["name"] in below]
        most = {kind: max(figures[kind] for figures in own) for kind in ("vgprs", "agprs", "sgprs")}
        assert most["vgprs"] >= max(function.vgprs for function in functions if function.name in below)
        assert all(kernel["needed"][kind] >= count for kind, count in most.items()), (flags, name)
        is_short = any(kernel["declared"][kind] < kernel["needed"][kind] for kind in most)
        assert not is_short or "too_few_registers" in [finding["kind"] for finding in kernel["findings"]]
        short += is_short
        expect(promised[name]["declared"], repaired[name]["declared"], flags, name, "annotated")
        assert all(repaired[name]["declared"][kind] >= kernel["needed"][kind] for kind in most), (flags, name)
    return short


check, rounds = {"acyclic": acyclic, "cyclic": cyclic}[sys.argv[1]], int(sys.argv[2])
cases = 0
for seed in range(rounds):
    cpu, *features = TARGETS[seed % len(TARGETS)].split()
    cases += check(random.Random(seed), cpu, [f"-mcpu={cpu}", *(f"-mattr={text}" for text in features)])
# Before LLVM 21, the back end declares enough registers for all of these cycles.
assert cases > 0 or (check is cyclic and MAJOR < 21), "no kernel of the kind was generated"
