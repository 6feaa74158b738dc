#!/usr/bin/env python3
"""Splitting beside llvm-split: time and memory on synthetic modules, then balance and llc time on real ones."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from common import Command, Llvm, measure, print_table, run, write_synthetic

TRIPLE = "-mtriple=amdgcn-amd-amdhsa"
SYNTHETIC = [("families", 1000)]


def splitters(llvm: Llvm, module: Path, folder: Path, parts: int) -> dict[str, Command]:
    """Each writes files that start with its key."""
    return {
        "ours": llvm.opt(f"amdgpu-split-module<parts={parts};out={folder}/ours>", "-disable-output", module),
        "stock": llvm.tool("llvm-split", TRIPLE, f"-j{parts}", f"-o={folder}/stock", module),
    }


def synthetic_rows(llvm: Llvm, folder: Path, runs: int) -> Iterator[Sequence[object]]:
    module = folder / "synthetic.bc"
    for shape, size in SYNTHETIC:
        for scale in (1, 10):
            write_synthetic(llvm, shape, size * scale, module)
            commands = splitters(llvm, module, folder, 16)
            usages = [
                measure(commands["ours"], runs),
                # Stock needs many minutes for the larger ones.
                measure(commands["stock"]) if scale == 1 else None,
                measure(llvm.stock_opt("no-op-module", "-disable-output", module), runs),
            ]
            seconds = [f"{usage.seconds:.2f}" if usage else "-" for usage in usages]
            megabytes = [f"{usage.megabytes:.0f}" if usage else "-" for usage in usages]
            yield [f"{shape} {size * scale:,}", *seconds, *megabytes]


def instructions(llvm: Llvm, module: Path) -> int:
    return len(re.findall(r"^  [%a-z]", run(llvm.tool("llvm-dis", "-o", "-", module)), re.MULTILINE))


def build(llvm: Llvm, modules: Sequence[Path], folder: Path, level: str) -> tuple[float, dict[str, int]]:
    """The slowest module's llc time, and the LDS of each kernel in the linked result."""
    objects = [folder / f"{number}.o" for number in range(len(modules))]
    llc = llvm.tool("llc", level, "-mcpu=gfx90a", "-relocation-model=pic", "-filetype=obj")
    seconds = [measure([*llc, module, "-o", obj]).seconds for module, obj in zip(modules, objects, strict=True)]
    run(llvm.tool("ld.lld", "-shared", *objects, "-o", folder / "linked.co"))
    notes = run(llvm.tool("llvm-readelf", "--notes", folder / "linked.co"))
    kernels = re.findall(r"\.group_segment_fixed_size: (\d+).*?\.symbol: +(\S+)", notes, re.DOTALL)
    return max(seconds), {name: int(size) for size, name in kernels}


def real_row(llvm: Llvm, module: Path, parts: int, runs: int) -> Sequence[object]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        commands = splitters(llvm, module, folder, parts)
        times = [f"{measure(command, runs).seconds:.2f}" for command in commands.values()]
        splits = [sorted(folder.glob(f"{key}*")) for key in commands]
        whole = instructions(llvm, module)
        shares = [f"{max(instructions(llvm, part) for part in split) / whole:.0%}" for split in splits]
        level = "-O0" if module.stem.endswith("-O0") else "-O2"
        ours, stock, unsplit = (build(llvm, modules, folder, level) for modules in [*splits, [module]])
    if ours[1].keys() != unsplit[1].keys() or any(size > unsplit[1][name] for name, size in ours[1].items()):
        sys.exit(f"{module}: the kernels differ from the unsplit build's, or have more LDS")
    return [module.stem, *times, *shares, *(f"{seconds:.1f}" for seconds, _ in (ours, stock, unsplit))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Llvm.add_arguments(parser)
    parser.add_argument("modules", nargs="*", type=Path, help="real modules, such as bench/corpus.sh makes")
    parser.add_argument("--parts", type=int, default=4, help="for the real modules")
    parser.add_argument("--runs", type=int, default=3, help="of each split; the fastest counts")
    parser.add_argument("--no-synthetic", action="store_true")
    arguments = parser.parse_args()
    llvm, runs = Llvm.chosen(arguments), arguments.runs

    if not arguments.no_synthetic:
        with tempfile.TemporaryDirectory() as folder:
            header = ["Module", "s", "Stock s", "s with no pass", "MB", "Stock MB", "MB with no pass"]
            print_table(header, synthetic_rows(llvm, Path(folder), runs))
    if arguments.modules:
        header = ["Module", "Split s", "Stock split s", "Largest part", "Stock's largest"]
        header += ["Slowest llc s", "Stock's slowest", "Unsplit llc s"]
        print_table(header, (real_row(llvm, module, arguments.parts, runs) for module in arguments.modules))


if __name__ == "__main__":
    main()
