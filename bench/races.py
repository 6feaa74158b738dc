#!/usr/bin/env python3
"""The search for races in real sources, with their recorded launches: its findings, its coverage and its time.

"Added" is the search's CPU time over that of the rest of a first build with a report.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from banks import seconds
from build import FOR_CLANG_22, ROCM, timed
from common import ROOT, Llvm, print_table, run

HEADER = ["Source", "Kernels with LDS", "Run wholly", "Run in part", "Accesses run", "Commonest gaps", "Findings"]
HEADER += ["Search s", "Build s", "Added"]


def row(llvm: Llvm, source: Path, flags: list[str], work: Path) -> Sequence[object]:
    is_old = run(llvm.tool("llvm-config", "--version")).startswith("19.")
    flags = ["-xhip", "-std=c++17", "-w", "-O3", "--offload-arch=gfx90a", *ROCM, *FOR_CLANG_22 * (not is_old), *flags]
    clang = [llvm.plugin.with_name("amdgpu-rs"), *llvm.tool("clang++", *flags, "-c", source, "-o", work / "out.o")]

    def variables(passes: str, cache: str) -> dict[str, str]:
        return {"AMDGPU_RS_PLUGIN": str(llvm.plugin), "AMDGPU_RS_PASSES": passes, "AMDGPU_RS_CACHE": cache}

    timed([*clang, "--offload-host-only"], variables(f"amdgpu-record-launches<toml={work}/>", f"{work}/host"))
    (launches,) = work.glob("*.toml")
    report = f"amdgpu-resource-usage<json={work}/;config={launches}>"
    whole = timed(clang, variables(report, f"{work}/cache")).cpu
    # Only an uncut module's report logs its phases.
    log = timed(clang, variables(report, "off") | {"AMDGPU_RS_LOG": "amdgpu_rs::time=info"}).log
    search = seconds(log, "races")

    (path,) = work.glob("*.json")
    maps = [kernel["lds"] for kernel in json.loads(path.read_text())["kernels"]]
    checks = [lds["race_check"] for lds in maps if lds["race_check"]["accesses"]]
    gaps = Counter(gap["reason"] for check in checks for gap in check["gaps"])
    return [
        source.name,
        len(checks),
        sum(check["covered"] == check["accesses"] for check in checks),
        sum(0 < check["covered"] < check["accesses"] for check in checks),
        f"{sum(check['covered'] for check in checks) / max(1, sum(check['accesses'] for check in checks)):.0%}",
        ", ".join(f"{reason} {count}" for reason, count in gaps.most_common(3)),
        sum(len(lds[kind]) for lds in maps for kind in ("races", "divergent_barriers", "out_of_bounds")),
        f"{search:.2f}",
        f"{whole:.1f}",
        f"{search / (whole - search):.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Llvm.add_arguments(parser)
    parser.add_argument("source", nargs="?", type=Path, default=ROOT / "bench/sources/rocprim-device.hip")
    parser.add_argument("flags", nargs="*", help="for clang, after --")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        print_table(HEADER, [row(Llvm.chosen(arguments), arguments.source, arguments.flags, Path(work))])


if __name__ == "__main__":
    main()
