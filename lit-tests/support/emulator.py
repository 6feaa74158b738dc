"""Loads a code object into amdgpu-rs-emulator, and launches its kernels. See docs/emulator.md."""

import json
import os
import struct
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from llvm_tools import BINDIR


class Fault(Exception):
    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")
        self.kind, self.message = kind, message


@contextmanager
def faults(kind, *words):
    """The block must end in a fault of this kind, whose message has these words."""
    try:
        yield
    except Fault as fault:
        assert fault.kind == kind and all(word in fault.message for word in words), f"not {kind} {words}: {fault}"
    else:
        raise AssertionError(f"no {kind} fault")


@dataclass
class Array:
    """Device memory, as elements of a `struct` format."""

    device: "Device"
    address: int
    size: int
    format: str

    def read(self):
        """The elements, with None for each that was never written."""
        data, step = self.device.ask(read={"address": self.address, "size": self.size}), struct.calcsize(self.format)
        elements = (data[start : start + step] for start in range(0, self.size, step))
        return [None if None in element else struct.unpack(self.format, bytes(element))[0] for element in elements]

    def __getitem__(self, part):
        """Reads a slice."""
        step = struct.calcsize(self.format)
        start, stop, _ = part.indices(self.size // step)
        return Array(self.device, self.address + start * step, (stop - start) * step, self.format).read()[:: part.step]


def encode(argument):
    if isinstance(argument, Array):
        return struct.pack("Q", argument.address)
    if isinstance(argument, float):
        return struct.pack("f", argument)
    return argument if isinstance(argument, bytes) else argument.to_bytes(4, "little", signed=argument < 0)


def three(sizes):
    return [*([sizes] if isinstance(sizes, int) else sizes), 1, 1][:3]


class Device:
    """One loaded code object, whose variables and buffers last from launch to launch."""

    def __init__(self, code_object):
        command = ["amdgpu-rs-emulator", os.path.join(BINDIR, "llvm-objdump")]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.path = code_object
        self.kernels = self.ask(load=str(code_object))

    def __del__(self):
        if hasattr(self, "process"):
            self.process.communicate()

    def ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        if "fault" in reply:
            raise Fault(**reply["fault"])
        return reply["ok"]

    def array(self, values, format="i"):
        """A buffer of these values, or of so many unwritten ones."""
        if isinstance(values, int):
            data = [None] * (values * struct.calcsize(format))
        else:
            data = list(struct.pack(f"{len(values)}{format}", *values))
        return Array(self, self.ask(allocate=data), len(data), format)

    def variable(self, name, format="i"):
        return Array(self, format=format, **self.ask(variable=name))

    def launch(self, kernel, *arguments, groups=1, threads=1, **options):
        """Arguments are arrays, 32-bit ints and floats, or bytes. Options: dynamic_lds, stack and steps."""
        arguments = [list(encode(argument)) for argument in arguments]
        shape = {"groups": three(groups), "threads": three(threads)}
        return self.ask(launch={"kernel": kernel, "arguments": arguments, **shape, **options})

    def conflicts(self, kernel, *arguments, **options):
        """Launches, and lists each instruction that touched LDS: its address, instruction, ways and extra_turns."""
        self.launch(kernel, *arguments, count_conflicts=True, **options)
        return self.ask(conflicts=None)

    def touches(self, byte, kernel, *arguments, **options):
        """Launches one group, with races allowed, and lists each use of this byte of LDS: its phase, thread and usage."""
        self.launch(kernel, *arguments, watch=byte, **options)
        return self.ask(touches=None)
