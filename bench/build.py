#!/usr/bin/env python3
"""Times the device compile of a HIP source: stock, behind ccache, and through the plugin's cache.

A small kernel is appended to the source. "Edit" is a rebuild after a change to that kernel. With --kernels, the
source is generated instead, and the cache's own phases are shown.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, Command, Llvm, print_table, run

FLAGS = ["-xhip", "-std=c++17", "-w", "--offload-arch=gfx90a", "--offload-device-only", "--no-gpu-bundle-output", "-c"]
ROCM = [f"--config={ROOT}/examples/debian12/hip.cfg", "-Wno-missing-template-arg-list-after-template-kw"]
# HIP 5.2's half-precision header calls two functions that clang 22 no longer takes.
FOR_CLANG_22 = ["-D__llvm_amdgcn_rcp_f16=__builtin_amdgcn_rcph", "-D__llvm_amdgcn_rcp_2f16="]
EDITED = 'extern "C" __attribute__((global)) void edited(int *p) {{ *p = {}; }}\n'


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    megabytes: float
    log: str

    def __str__(self) -> str:
        return f"{self.wall:.1f} ({self.cpu:.1f})"


def timed(command: Command, variables: dict[str, str]) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE, text=True) as process:
        log = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{log}")
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, log)


def builds(command: Command, variables: dict[str, str], text: str, work: Path) -> list[Run]:
    """A first build, one without a change, and one after an edit."""
    runs = []
    for value in 1, 1, 2:
        (work / "main.hip").write_text(text + EDITED.format(value))
        runs.append(timed([*command, work / "main.hip", "-o", work / "main.co"], variables))
    return runs


def compare(llvm: Llvm, source: Path, flags: list[str], work: Path) -> None:
    if run(llvm.tool("llvm-config", "--version")).startswith("22."):
        flags = [*FOR_CLANG_22, *flags]
    clang, text = llvm.tool("clang++", *FLAGS, *ROCM, *flags), f'#include "{source.resolve()}"\n'
    ours, cache = [*clang, f"-fpass-plugin={llvm.plugin}"], {"AMDGPU_RS_CACHE": str(work / "cache")}
    report = {"AMDGPU_RS_PASSES": f"amdgpu-resource-usage<json={work}/>"}
    (work / "main.hip").write_text(text + EDITED.format(1))
    stock = timed([*clang, work / "main.hip", "-o", work / "main.co"], {})
    rows = [
        ["Stock", stock, stock, stock],
        ["ccache", *builds(["ccache", *clang], {"CCACHE_DIR": str(work / "ccache")}, text, work)],
        ["amdgpu-rs", *builds(ours, cache, text, work)],
        ["amdgpu-rs with a report", *builds(ours, cache | report, text, work)],
    ]
    print_table(["Seconds, wall (CPU)", "First build", "No change", "Edit"], rows)


def scale(llvm: Llvm, counts: list[int], flags: list[str], work: Path) -> None:
    rows = []
    for count in counts:
        text = "static __attribute__((device)) int mix(int x) { return x * 31 ^ x >> 3; }\n" + "".join(
            f"__attribute__((global)) void k{n}(int *p) {{ static __attribute__((shared)) volatile int s[64];"
            f" s[*p] = mix(p[{n}]); *p = s[1]; }}\n"
            for n in range(count)
        )
        command = llvm.tool("clang++", *FLAGS, "-nogpulib", "-nogpuinc", f"-fpass-plugin={llvm.plugin}", *flags)
        variables = {"AMDGPU_RS_CACHE": str(work / f"cache-{count}"), "AMDGPU_RS_LOG": "amdgpu_rs::time"}
        first, _, edit = builds(command, variables, text, work)
        own = sum(map(float, re.findall(r"cache: (?!compile).*: ([\d.]+) ms", edit.log)))
        rows.append([count, first, edit, round(own), round(first.megabytes)])
    print_table(["Kernels", "First build", "Edit", "Cut, keys, look-up and merge, ms", "MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    Llvm.add_arguments(parser)
    parser.add_argument("--source", type=Path, default=ROOT / "bench/sources/rocprim-device.hip")
    parser.add_argument("--kernels", type=int, nargs="+")
    parser.add_argument("flags", nargs="*", default=["-O3"], help="for clang, after --")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if arguments.kernels:
            scale(Llvm.chosen(arguments), arguments.kernels, arguments.flags, Path(work))
        else:
            compare(Llvm.chosen(arguments), arguments.source, arguments.flags, Path(work))


if __name__ == "__main__":
    main()
