#!/usr/bin/env python3
"""Lowering beside stock LLVM's: time and memory on synthetic modules, then results on real ones."""

import argparse
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from common import Command, Llvm, measure, print_table, run, write_synthetic

LOWER = "amdgpu-lower-module-lds"
SYNTHETIC = [("families", 1000), ("deep", 8000), ("flat", 3000)]


def pass_milliseconds(command: Command, runs: int) -> float:
    """The wall time that -time-passes gives the lowering pass, ours or stock's."""
    row = re.compile(r"([\d.]+) \( *[\d.]+%\) +\S*LowerModuleLds", re.IGNORECASE)
    reports = (run([*command, "-time-passes", "-disable-output"]) for _ in range(runs))
    return 1000 * min(float(row.findall(report)[0]) for report in reports)


def static_bytes(ir: str) -> int:
    sizes = dict(re.findall(r'^attributes (#\d+) .*"amdgpu-lds-size"="(\d+)', ir, re.MULTILINE))
    return sum(int(sizes.get(group, 0)) for group in re.findall(r"^define .*\) .*?(#\d+)", ir, re.MULTILINE))


def look_ups(ir: str) -> int:
    return len(re.findall(r"= getelementptr .*lds\.offset\.table", ir))


def synthetic_rows(llvm: Llvm, scratch: Path, runs: int) -> Iterator[Sequence[object]]:
    module = scratch / "synthetic.bc"
    for shape, size in SYNTHETIC:
        for scale in (1, 10):
            write_synthetic(llvm, shape, size * scale, module)
            ours, stock = llvm.opt(LOWER, module), llvm.stock_opt(LOWER, module)
            row = [f"{shape} {size * scale:,}", f"{pass_milliseconds(ours, runs):.0f}"]
            # Stock needs minutes and gigabytes for the larger ones.
            row.append(f"{pass_milliseconds(stock, 1):,.0f}" if scale == 1 else "-")
            for command in (ours, stock if scale == 1 else None, llvm.stock_opt("no-op-module", module)):
                row.append(f"{measure([*command, '-disable-output']).megabytes:.0f}" if command else "-")
            yield row


def real_row(llvm: Llvm, module: Path, runs: int) -> Sequence[object]:
    commands = (llvm.opt(LOWER, module), llvm.stock_opt(LOWER, module))
    outputs = [run([*command, "-S"]) for command in commands]
    times = [f"{pass_milliseconds(command, runs):.1f}" for command in commands]
    return [module.stem, *map(static_bytes, outputs), *map(look_ups, outputs), *times]


def overlay_row(llvm: Llvm, module: Path, scratch: Path, runs: int) -> Sequence[object]:
    variants = (LOWER, f"{LOWER}<overlay>")
    plain, overlaid = (static_bytes(run(llvm.opt(passes, module, "-S"))) for passes in variants)

    def kernels(passes: str) -> list[tuple[int, int]]:
        report = scratch / "report.json"
        run(llvm.opt(f"{passes},amdgpu-resource-usage<json={report}>", module, "-disable-output"))
        return [
            (k["declared"]["lds_bytes"], k["occupancy"]["waves"]) for k in json.loads(report.read_text())["kernels"]
        ]

    pairs = list(zip(*map(kernels, variants), strict=True)) if overlaid < plain else []
    smaller = sum(after[0] < before[0] for before, after in pairs)
    more_waves = sum(after[1] > before[1] for before, after in pairs)
    time = pass_milliseconds(llvm.opt(variants[1], module), runs)
    return [module.stem, plain - overlaid, smaller, more_waves, f"{time:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Llvm.add_arguments(parser)
    parser.add_argument("modules", nargs="*", type=Path, help="real modules, such as bench/corpus.sh makes")
    parser.add_argument("--runs", type=int, default=5, help="the fastest counts")
    parser.add_argument("--no-synthetic", action="store_true")
    arguments = parser.parse_args()
    llvm, runs = Llvm.chosen(arguments), arguments.runs

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if not arguments.no_synthetic:
            header = ["Module", "ms", "Stock ms", "MB", "Stock MB", "MB with no pass"]
            print_table(header, synthetic_rows(llvm, scratch, runs))
        if arguments.modules:
            header = ["Module", "Bytes", "Stock bytes", "Look-ups", "Stock look-ups", "ms", "Stock ms"]
            print_table(header, (real_row(llvm, module, runs) for module in arguments.modules))
            header = ["Module", "Bytes saved by overlay", "Kernels smaller", "Kernels with more waves", "ms"]
            print_table(header, (overlay_row(llvm, module, scratch, runs) for module in arguments.modules))


if __name__ == "__main__":
    main()
