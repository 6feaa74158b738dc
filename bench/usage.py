#!/usr/bin/env python3
"""The resource report beside llc: its cost, and whether the figures agree."""

import argparse
import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from common import Llvm, measure, print_table, run

CHAIN_LENGTHS = [500, 5000]
METADATA = {
    "sgprs": "sgpr_count",
    "vgprs": "vgpr_count",
    "agprs": "agpr_count",
    "lds_bytes": "group_segment_fixed_size",
    "stack_bytes": "private_segment_fixed_size",
    "dynamic_stack": "uses_dynamic_stack",
}


def chain(length: int) -> str:
    """One long chain of calls, with a kernel at every tenth link."""
    text = 'target triple = "amdgcn-amd-amdhsa"\nattributes #0 = { noinline norecurse "target-cpu"="gfx90a" }\n'
    for link in range(length):
        call = f"call void @f{link + 1}()\n" if link + 1 < length else ""
        text += f"define hidden void @f{link}() #0 {{\n{call}ret void\n}}\n"
        if link % 10 == 0:
            text += f"define amdgpu_kernel void @k{link}() #0 {{\ncall void @f{link}()\nret void\n}}\n"
    return text


def metadata(llvm: Llvm, code: Path) -> dict[str, dict[str, int]]:
    entries = re.split(r"^  - ", run(llvm.tool("llvm-readelf", "--notes", code)), flags=re.MULTILINE)
    fields = [dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)$", entry, re.MULTILINE)) for entry in entries]
    return {
        kernel["name"]: {ours: json.loads(kernel.get(theirs, "0")) for ours, theirs in METADATA.items()}
        for kernel in fields
        if "symbol" in kernel
    }


def row(llvm: Llvm, module: Path, scratch: Path, runs: int) -> Sequence[object]:
    cpu = re.findall(r'"target-cpu"="(\w+)"', run(llvm.tool("llvm-dis", module, "-o", "-")))[0]
    report, code = scratch / "report.json", scratch / "code.o"
    passes = f"amdgpu-resource-usage<json={report};html={scratch}/report.html>"
    ours = measure(llvm.opt(passes, f"-mcpu={cpu}", "-disable-output", module), runs)
    stock = measure(llvm.tool("llc", f"-mcpu={cpu}", "-filetype=obj", module, "-o", code), runs)
    kernels, right = json.loads(report.read_text())["kernels"], metadata(llvm, code)
    agreeing = [sum(kernel[side] == right[kernel["name"]] for kernel in kernels) for side in ("declared", "needed")]
    times = [f"{seconds:.2f}" for seconds in (ours.seconds, stock.seconds, ours.seconds / stock.seconds)]
    return [module.stem, len(right), *agreeing, *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Llvm.add_arguments(parser)
    parser.add_argument("modules", nargs="*", type=Path, help="real modules, such as bench/corpus.sh makes")
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts")
    parser.add_argument("--no-synthetic", action="store_true")
    arguments = parser.parse_args()
    llvm = Llvm.chosen(arguments)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        modules = list(arguments.modules)
        for length in [] if arguments.no_synthetic else CHAIN_LENGTHS:
            modules.append(scratch / f"chain-{length}.bc")
            run(llvm.tool("llvm-as", "-o", modules[-1]), stdin=chain(length))
        header = ["Module", "Kernels", "Declared = llc", "Needed = llc", "Report s", "llc s", "Ratio"]
        print_table(header, (row(llvm, module, scratch, arguments.runs) for module in modules))


if __name__ == "__main__":
    main()
