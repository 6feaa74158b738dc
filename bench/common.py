"""What the benchmarks share: one LLVM with the plugin, timed processes, and Markdown tables."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

Command = Sequence[str | Path]


def add_llvm_argument(parser: argparse.ArgumentParser) -> None:
    def bindir(text: str) -> Path:
        return Path(text or run([run([ROOT / "scripts/find-llvm"]).strip(), "--bindir"]).strip())

    parser.add_argument("--llvm", type=bindir, default="", help="LLVM's bin folder; by default, that of cargo's LLVM")


@dataclass(frozen=True)
class Usage:
    seconds: float  # CPU time
    megabytes: float  # peak resident memory


@dataclass(frozen=True)
class Llvm:
    bindir: Path
    plugin: Path

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        add_llvm_argument(parser)
        default = ROOT / "target/release/libamdgpu_rs.so"
        parser.add_argument("--plugin", type=Path, default=default, help="a release build for that LLVM")

    @staticmethod
    def chosen(arguments: argparse.Namespace) -> "Llvm":
        return Llvm(arguments.llvm, arguments.plugin)

    def tool(self, name: str, *arguments: str | Path) -> Command:
        return [self.bindir / name, *arguments]

    def opt(self, passes: str, *arguments: str | Path) -> Command:
        """opt with the plugin loaded."""
        return self.tool("opt", "-load-pass-plugin", self.plugin, f"-passes={passes}", *arguments)

    def stock_opt(self, passes: str, *arguments: str | Path) -> Command:
        return self.tool("opt", f"-passes={passes}", *arguments)


def run(command: Command, stdin: str | None = None) -> str:
    """Standard output followed by standard error. A failure ends the benchmark."""
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr}")
    return done.stdout + done.stderr


def measure(command: Command, runs: int = 1) -> Usage:
    """The least of each figure over the runs, since other work on the machine only adds to them."""
    samples = []
    for _ in range(runs):
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed")
        samples.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return Usage(min(seconds for seconds, _ in samples), min(megabytes for _, megabytes in samples))


def write_synthetic(llvm: Llvm, shape: str, size: int, module: Path) -> None:
    """In another process, because a child's peak memory starts at its parent's."""
    command: Command = [sys.executable, ROOT / "bench/workloads.py", shape, str(size)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as generator:
        subprocess.run(llvm.tool("llvm-as", "-o", module), stdin=generator.stdout, check=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in row)} |", flush=True)
    print()
