#!/usr/bin/env python3
"""Times the whole compile command, host half included: stock, behind ccache, and through the launcher.

sources       each workload, with a small kernel above it in the same file. "Edit" changes that kernel, and "Lines move"
              also adds a line to it. The last function of the file uses __LINE__, as checks of HIP's errors do.
project       many small sources under Ninja, with one job for each core
pass-through  what the launcher adds to a command that is not HIP
"""

import argparse
import os
import shlex
import statistics
import tempfile
from pathlib import Path

from build import FOR_CLANG_22, ROCM, Run, timed
from common import ROOT, Command, Llvm, print_table, run

SOURCES = ROOT / "bench/sources"
BODIES = {"First build": "*p = 1;", "No change": "*p = 1;", "Edit": "*p = 2;", "Lines move": "*p = 3;\n"}


def edited(text: str, body: str, name: str = "edited") -> str:
    kernel = f'extern "C" __attribute__((global)) void {name}(int *p) {{ {body} }}\n'
    return f"#include <hip/hip_runtime.h>\n{kernel}{text}\nint {name}_line() {{ return __LINE__; }}\n"


def median(runs: list[Run]) -> Run:
    return sorted(runs, key=lambda run: run.wall)[len(runs) // 2]


class Bench:
    def __init__(self, arguments: argparse.Namespace, work: Path) -> None:
        llvm, self.work, self.runs = Llvm.chosen(arguments), work, arguments.runs
        self.launcher = arguments.command or llvm.plugin.with_name("amdgpu-rs")
        self.plugin = llvm.plugin.resolve()
        is_old = run(llvm.tool("llvm-config", "--version")).startswith("19.")
        flags = ["-std=c++17", "-w", "-O3", f"--offload-arch={arguments.gpus}", *ROCM, *FOR_CLANG_22 * (not is_old)]
        self.clang = llvm.tool("clang++", *flags, "-c")

    def empty_caches(self) -> dict[str, str]:
        folder = tempfile.mkdtemp(dir=self.work)
        caches = {"AMDGPU_RS_CACHE": f"{folder}/kernels", "CCACHE_DIR": f"{folder}/ccache"}
        return caches | {"AMDGPU_RS_PLUGIN": str(self.plugin)}

    def builds(self, before: Command, text: str, bodies: list[str]) -> list[Run]:
        rounds = []
        for _ in range(self.runs):
            variables, runs = self.empty_caches(), []
            for body in bodies:
                (self.work / "main.hip").write_text(edited(text, body))
                runs.append(
                    timed([*before, *self.clang, self.work / "main.hip", "-o", self.work / "main.o"], variables)
                )
            rounds.append(runs)
        return [median(list(runs)) for runs in zip(*rounds)]

    def source(self, path: Path) -> None:
        text, bodies = path.read_text(), list(BODIES.values())
        # Stock does the same work each time, and so does ccache after any edit.
        stock, ccache = self.builds([], text, bodies[:1]), self.builds(["ccache"], text, bodies[:3])
        rows = [
            ["Stock", *stock * 4],
            ["ccache", *ccache, ccache[-1]],
            ["amdgpu-rs", *self.builds([self.launcher], text, bodies)],
        ]
        print_table([f"{path.name}: seconds, wall (CPU)", *BODIES], rows)

    def project(self, count: int) -> None:
        text, cores = (SOURCES / "wave.hip").read_text(), len(os.sched_getaffinity(0))
        for number in range(count):
            own = text.replace("damp", f"damp{number}").replace("step", f"step{number}")
            (self.work / f"{number}.hip").write_text(edited(own, f"*p = {number};", f"edited{number}"))

        def build(before: Command, variables: dict[str, str]) -> Run:
            rule = f"rule hip\n  command = {shlex.join(map(str, [*before, *self.clang]))} $in -o $out\n"
            (self.work / "build.ninja").write_text(rule + "".join(f"build {n}.o: hip {n}.hip\n" for n in range(count)))
            for old in self.work.glob("*.o"):
                old.unlink()
            return timed(["ninja", "--quiet", "-C", self.work, f"-j{cores}"], variables)

        rows = [["Stock", build([], {})], ["amdgpu-rs, first build", build([self.launcher], self.empty_caches())]]
        print_table([f"{count} sources, ninja -j{cores}", "Seconds, wall (CPU)"], rows)

    def pass_through(self) -> None:
        command: Command = ["true", "-O2", "-c", "file.cpp", "-o", "file.o"]
        variables = self.empty_caches()
        walls = [[timed([*before, *command], variables).wall for before in ([], [self.launcher])] for _ in range(200)]
        plain, launched = (f"{1000 * statistics.median(column):.1f}" for column in zip(*walls))
        print_table(["A command that is not HIP", "Milliseconds"], [["Alone", plain], ["Behind amdgpu-rs", launched]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    Llvm.add_arguments(parser)
    parser.add_argument("what", choices=["sources", "project", "pass-through"])
    parser.add_argument("files", type=Path, nargs="*", default=[SOURCES / "wave.hip", SOURCES / "rocprim-device.hip"])
    parser.add_argument("--command", type=Path, help="amdgpu-rs; by default, the one beside the plugin")
    parser.add_argument("--gpus", default="gfx90a", help="with commas between")
    parser.add_argument("--runs", type=int, default=1, help="each figure of 'sources' is the median of so many")
    parser.add_argument("--count", type=int, default=50, help="the sources of 'project'")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(arguments, Path(work))
        if arguments.what == "project":
            bench.project(arguments.count)
        elif arguments.what == "pass-through":
            bench.pass_through()
        else:
            for path in arguments.files:
                bench.source(path)


if __name__ == "__main__":
    main()
