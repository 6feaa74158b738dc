"""Splits seeded random modules.

    random_modules.py link|grouping FOLDER FIRST_SEED LAST_SEED

link      the parts build to the unsplit program, with registers for all that each kernel can reach
grouping  stock's parameters give the grouping of llvm-split
"""

import re
import sys
from pathlib import Path

from linked import TARGET, compare, split
from llvm_tools import opt, run
from split_modules import LINKAGES, Function, Module


def check_link(seed, folder):
    module, path = Module(seed), folder / "whole.ll"
    r = module.random
    module.add_variables()
    module.add_lds()
    if has_oddities := r.random() < 0.5:
        module.add_oddities()
    ir, lower = module.to_ir(), "amdgpu-lower-module-lds"
    lowerings = [lambda: ir, lambda: ir, lambda: opt(lower, "-S", *TARGET, stdin=ir)]
    path.write_text(r.choice(lowerings)())
    choices = ["max-depth=3", "no-externalize-globals", "no-externalize-address-taken"]
    parameters = [choice for choice in choices if r.random() < 0.25]
    if seed % 2 and "max-depth=3" not in parameters:
        parameters.append("stable")
    _, found, whole = compare(path, split(path, folder / "part", r.randint(2, 4), parameters))
    for kernel in module.kernels:
        reached = module.reached(kernel)
        assert found[kernel.name]["vgprs"] >= max(function.vgprs for function in reached), kernel.name
        if not has_oddities and not any(function.calls_pointer for function in reached):
            # `compare` has judged the LDS, which may be smaller.
            assert found[kernel.name] | {"lds": 0} == whole[kernel.name] | {"lds": 0}, kernel.name


def check_grouping(seed, folder):
    module, path = Module(seed), folder / "whole.ll"
    r = module.random
    module.helpers.append(Function("root", r.choice(LINKAGES), lines=["call void @f7(ptr %p)"]))
    for helper in module.helpers:
        helper.linkage = helper.linkage if r.random() < 0.3 else "internal"
        helper.lines += [f"%q = sdiv i64 {r.randint(1, 9)}, ptrtoint (ptr addrspace(1) @targets to i64)"] * r.randint(
            0, 1
        )
    path.write_text(module.to_ir())
    parts = r.randint(2, 6)
    parameters = [
        f"max-depth={r.choice([0, 1, 8])}",
        f"large-threshold={r.choice([0, 0.5, 1.2, 2])}",
        f"merge-threshold={r.choice([0.1, 0.5, 0.7])}",
    ]
    flags = [f"-amdgpu-module-splitting-{parameter}" for parameter in parameters]
    for old in folder.glob("stock*"):
        old.unlink()
    run("llvm-split", *TARGET, f"-j{parts}", f"-o={folder}/stock", *flags, path)

    def grouping(files):
        groups = (re.findall(r"^define .*?@([\w.]+)", run("llvm-dis", "-o", "-", file), re.M) for file in files)
        return [group for group in groups if group]

    ours, stock = grouping(split(path, folder / "part", parts, parameters)), grouping(sorted(folder.glob("stock*")))
    assert ours == stock, f"{parameters}: {ours}, but stock {stock}"


def main(job, folder, first, last):
    Path(folder).mkdir(exist_ok=True)
    for seed in range(int(first), int(last) + 1):
        print("seed", seed, flush=True)
        {"link": check_link, "grouping": check_grouping}[job](seed, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
