#!/usr/bin/env python3
"""Bank conflicts in real modules: what is found, what is not known, and what the analysis adds to a report's time."""

import argparse
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from common import Llvm, print_table, run

HEADER = ["Module", "Kernels with LDS accesses", "With a conflict", "Accesses", "Conflicting", "Most ways"]
HEADER += ["Not known", "Commonest reasons", "Report s", "Added"]


def seconds(log: str, phase: str) -> float:
    return sum(map(float, re.findall(rf"report: {phase}: ([\d.]+) ms", log))) / 1000


def row(llvm: Llvm, module: Path, report: Path, arguments: argparse.Namespace) -> Sequence[object]:
    cpu = re.findall(r'"target-cpu"="(\w+)"', run(llvm.tool("llvm-dis", module, "-o", "-")))[0]
    config = f";config={arguments.config}" if arguments.config else ""
    passes = f"amdgpu-lower-module-lds,amdgpu-resource-usage<json={report}{config}>"
    logs = [run(llvm.opt(passes, f"-mcpu={cpu}", "-disable-output", module)) for _ in range(arguments.runs)]
    whole, banks = (min(seconds(log, phase) for log in logs) for phase in ("measure", "banks"))

    maps = [kernel["lds"] for kernel in json.loads(report.read_text())["kernels"]]
    checks = [lds["bank_check"] for lds in maps]
    accesses, conflicting = (sum(check[field] for check in checks) for field in ("accesses", "conflicting"))
    reasons: Counter[str] = Counter()
    for check in checks:
        reasons.update({unknown["reason"]: unknown["accesses"] for unknown in check["unknown"]})
    return [
        module.stem,
        sum(check["accesses"] > 0 for check in checks),
        sum(check["conflicting"] > 0 for check in checks),
        accesses,
        conflicting,
        max((conflict["ways"] for lds in maps for conflict in lds["bank_conflicts"]), default=1),
        f"{reasons.total() / max(accesses, 1):.0%}",
        ", ".join(f"{reason} {count:,}" for reason, count in reasons.most_common(3)),
        f"{whole:.2f}",
        f"{banks / (whole - banks):.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Llvm.add_arguments(parser)
    parser.add_argument("modules", nargs="+", type=Path, help="such as bench/corpus.sh makes")
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts")
    parser.add_argument("--config", type=Path, help="a settings file that gives the kernels' blocks")
    parser.add_argument("--keep", type=Path, help="a folder for the reports")
    arguments = parser.parse_args()
    os.environ["AMDGPU_RS_LOG"] = "amdgpu_rs::time=info"
    llvm = Llvm.chosen(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        rows = (row(llvm, module, folder / f"{module.stem}.json", arguments) for module in arguments.modules)
        print_table(HEADER, rows)


if __name__ == "__main__":
    main()
