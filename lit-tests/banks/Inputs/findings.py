"""Compiles with a report, and puts its claims beside what the emulator counts."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from emulator import Device
from llvm_tools import run
from machine import Build, fresh, write

HERE = Path(__file__).resolve().parent
HEADER = f'#include "{HERE}/banks.h"\n'


@dataclass(frozen=True)
class Reporting(Build):
    """`usage` holds the parameters of amdgpu-resource-usage."""

    usage: str = ""

    @property
    def passes(self):
        return ",".join(filter(None, [super().passes, f"amdgpu-resource-usage<{self.usage}>"]))


def settings(blocks):
    return write("".join(f'[[kernel]]\nmatch = "{name}"\nblock = {block}\n' for name, block in blocks.items()), ".toml")


def assumed(finding):
    """The values of the integer arguments that a finding needs, by their positions from 0."""
    values = (re.fullmatch(r"argument (\d+)(?: \(\w+\))? = (\d+)", text) for text in finding.get("assumes", []))
    return {int(value[1]) - 1: int(value[2]) for value in values if value}


class Compiled:
    """A source's code object and its report. `blocks` go into a settings file."""

    def __init__(self, source, blocks=None, flags=("-g",), **build):
        folder = fresh(".reports")
        folder.mkdir()
        usage = f"json={folder}/" + (f";config={settings(blocks)}" if blocks else "")
        self.path = Reporting(usage=usage, flags=flags, **build).code_object(source)
        (self.report,) = folder.glob("*.json")
        self.kernels = {kernel["name"]: kernel for kernel in json.loads(self.report.read_text())["kernels"]}

    def conflicts(self, kernel):
        return self.kernels[kernel]["lds"]["bank_conflicts"]

    def check(self, kernel):
        return self.kernels[kernel]["lds"]["bank_check"]

    def ways(self, kernel):
        return max((conflict["ways"] for conflict in self.conflicts(kernel)), default=1)

    def reasons(self, kernel):
        return {unknown["reason"] for unknown in self.check(kernel)["unknown"]}

    @cached_property
    def device(self):
        return Device(self.path)

    @cached_property
    def lines(self):
        """The line of each instruction that may touch LDS, by its address."""
        lines, line = {}, 0
        for text in run("llvm-objdump", "--disassemble", "--line-numbers", self.path).splitlines():
            if place := re.fullmatch(r"; .*:(\d+)", text):
                line = int(place[1])
            elif instruction := re.match(r"\t((?:ds|flat)_\w+).*// (\w+):", text):
                lines[int(instruction[2], 16)] = line, instruction[1]
        return lines

    def executed(self, kernel, *arguments, **launch):
        """Launches, and gives the emulator's counts by line."""
        by_line = defaultdict(list)
        for count in self.device.conflicts(kernel, *arguments, **launch):
            by_line[self.lines[count["address"]][0]].append(count)
        return by_line

    def counted_ways(self, kernel, *arguments, **launch):
        return max(count["ways"] for count in self.device.conflicts(kernel, *arguments, **launch))
