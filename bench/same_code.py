#!/usr/bin/env python3
"""Compares the kernels of a cached build with stock's: their waves, their instructions, and the object's size.

Given a HIP source, it compiles the device half both ways. Given two code objects, stock's first, it compares those.
"""

import argparse
import csv
import os
import re
import subprocess
import tempfile
from pathlib import Path

from common import ROOT, Llvm, print_table, run

FLAGS = ["-xhip", "-std=c++17", "-w", "--offload-arch=gfx90a", "--offload-device-only", "--no-gpu-bundle-output"]
# The two additions after `s_getpc_b64` hold the way to a symbol, which depends on the layout.
OFFSETS = re.compile(r"(s_getpc_b64.*\n(?:.*\n)??s_add_\w*u32 \w+, \w+), .*(\n(?:.*\n)??s_add\w+u32 \w+, \w+), .*")


def instructions(llvm: Llvm, code_object: Path) -> dict[str, str]:
    """Of each function, without the padding after it."""
    ends = {}
    for line in run(llvm.tool("llvm-nm", "--defined-only", "--format=posix", code_object)).splitlines():
        name, _, start, size = line.rsplit(maxsplit=3)
        ends[name] = int(start, 16) + int(size, 16)
    code = {}
    for function in re.split(r"^\w+ <", run(llvm.tool("llvm-objdump", "-d", code_object)), flags=re.M)[1:]:
        name, _, body = function.partition(">:\n")
        lines = re.findall(r"^\t(.*?) *// (\w+):", body, re.M)
        code[name] = OFFSETS.sub(r"\1\2", "".join(f"{text}\n" for text, at in lines if int(at, 16) < ends[name]))
    return code


def waves(llvm: Llvm, code_object: Path) -> dict[str, int]:
    table = run([llvm.plugin.with_name("amdgpu-rs"), "report", code_object, "--csv", "-"])
    return {row["name"]: int(row["waves"]) for row in csv.DictReader(table.splitlines())}


def compare(llvm: Llvm, stock: Path, cached: Path) -> None:
    (old_waves, old), (new_waves, new) = ((waves(llvm, path), instructions(llvm, path)) for path in (stock, cached))
    fewer = [name for name in old_waves if new_waves[name] < old_waves[name]]
    old_count, new_count = (sum(code[name].count("\n") for name in old_waves) for code in (old, new))
    row = [
        len(old_waves),
        sum(old[name] == new[name] for name in old_waves),
        len(fewer),
        sum(new_waves[name] > old_waves[name] for name in old_waves),
        f"{new_count / old_count:.3f}",
        f"{cached.stat().st_size / stock.stat().st_size:.3f}",
    ]
    print_table(["Kernels", "Same instructions", "Fewer waves", "More waves", "Instructions", "Size"], [row])
    for name in fewer:
        print(f"{name}: {old_waves[name]} waves, and {new_waves[name]} with the cache")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    Llvm.add_arguments(parser)
    parser.add_argument("--source", type=Path, default=ROOT / "bench/sources/rocprim-device.hip")
    parser.add_argument("--objects", type=Path, nargs=2)
    parser.add_argument("flags", nargs="*", default=["-O3"], help="for clang, after --")
    arguments = parser.parse_args()
    llvm = Llvm.chosen(arguments)
    if arguments.objects:
        return compare(llvm, *arguments.objects)
    with tempfile.TemporaryDirectory() as work:
        stock, cached = Path(work, "stock.co"), Path(work, "cached.co")
        clang = llvm.tool("clang++", *FLAGS, *arguments.flags, arguments.source)
        subprocess.run([*clang, "-o", stock], check=True)
        variables = os.environ | {"AMDGPU_RS_CACHE": f"{work}/cache"}
        subprocess.run([*clang, f"-fpass-plugin={llvm.plugin}", "-o", cached], env=variables, check=True)
        compare(llvm, stock, cached)


if __name__ == "__main__":
    main()
