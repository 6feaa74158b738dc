"""AMD's own back ends, which scripts/fetch-rocm.py installs as libraries without tools."""

import os
import re
from ctypes import CDLL, POINTER, byref, c_char_p, c_int, c_void_p
from multiprocessing import Pipe, Process
from pathlib import Path

from llvm_tools import MAJOR, run

# Each release, with the newest LLVM whose IR it can read.
RELEASES = {"6.4.4": 19, "7.0.2": 19, "7.1.1": 19, "7.2.2": 22, "10.0": 22}
TRIPLE = b"amdgcn-amd-amdhsa"
POSITION_INDEPENDENT, DEFAULT_CODE_MODEL, RETURN_STATUS = 2, 0, 2

OUT, MESSAGE = POINTER(c_void_p), POINTER(c_char_p)
SIGNATURES = {
    "LLVMContextCreate": [c_void_p],
    "LLVMCreateMemoryBufferWithContentsOfFile": [c_int, c_char_p, OUT, MESSAGE],
    "LLVMParseIRInContext": [c_int, c_void_p, c_void_p, OUT, MESSAGE],
    "LLVMVerifyModule": [c_int, c_void_p, c_int, MESSAGE],
    "LLVMSetTarget": [None, c_void_p, c_char_p],
    "LLVMGetTargetFromTriple": [c_int, c_char_p, OUT, MESSAGE],
    "LLVMCreateTargetMachine": [c_void_p, c_void_p, c_char_p, c_char_p, c_char_p, c_int, c_int, c_int],
    "LLVMCreateTargetDataLayout": [c_void_p, c_void_p],
    "LLVMSetModuleDataLayout": [None, c_void_p, c_void_p],
    "LLVMTargetMachineEmitToFile": [c_int, c_void_p, c_void_p, c_char_p, c_int, MESSAGE],
}
llvm = None


def library(release):
    return Path(os.environ["TEST_ROCM_DIR"], release, "libLLVM.so")


def load(release):
    global llvm
    llvm = CDLL(library(release))
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(llvm, name)
        function.restype, function.argtypes = result, parameters
    for piece in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
        getattr(llvm, f"LLVMInitializeAll{piece}s")()


def attempt(function, *arguments):
    complaint = c_char_p()
    assert not function(*arguments, byref(complaint)), complaint.value.decode()


def generate(source, output, gpu, features, level):
    contents, module, target = c_void_p(), c_void_p(), c_void_p()
    attempt(llvm.LLVMGetTargetFromTriple, TRIPLE, byref(target))
    options = gpu.encode(), features.encode(), level, POSITION_INDEPENDENT, DEFAULT_CODE_MODEL
    machine = llvm.LLVMCreateTargetMachine(target, TRIPLE, *options)
    attempt(llvm.LLVMCreateMemoryBufferWithContentsOfFile, bytes(source), byref(contents))
    attempt(llvm.LLVMParseIRInContext, llvm.LLVMContextCreate(), contents, byref(module))
    llvm.LLVMSetTarget(module, TRIPLE)
    llvm.LLVMSetModuleDataLayout(module, llvm.LLVMCreateTargetDataLayout(machine))
    attempt(llvm.LLVMVerifyModule, module, RETURN_STATUS)
    attempt(llvm.LLVMTargetMachineEmitToFile, machine, module, bytes(output), output.suffix != ".s")


def serve(release, requests):
    load(release)
    while True:
        requests.send(generate(*requests.recv()))


class BackEnd:
    """It has a process of its own, since two LLVMs cannot share one and an error ends it."""

    def __init__(self, release):
        self.release = release
        # Not a ProcessPoolExecutor: in Python 3.11, one that ends with the script can hang it.
        self.requests, theirs = Pipe()
        Process(target=serve, args=[release, theirs], daemon=True).start()
        theirs.close()

    def __repr__(self):
        return f"ROCm {self.release}"

    def compile(self, source, suffix=".o", gpu="gfx90a", features="", level=2):
        """An object or, for the suffix .s, assembly, in the working folder."""
        print(self, "compiles", source, flush=True)
        output = Path(f"{Path(source).name}-{self.release}{suffix}").resolve()
        self.requests.send([self.readable(source), output, gpu, features, level])
        self.requests.recv()
        return output

    def readable(self, source):
        """ROCm 7.2 branched before LLVM 22 had these hints about intrinsics."""
        if (MAJOR, self.release) != (22, "7.2.2"):
            return Path(source).resolve()
        copy = Path(f"{Path(source).name}.older.ll")
        # Debian's opt cannot read AMD's expressions.
        is_amds = b"DIOpArg" in Path(source).read_bytes()
        text = Path(source).read_text() if is_amds else run("opt", "-S", "-mtriple=amdgcn-amd-amdhsa", source)
        copy.write_text(re.sub(r" nocreateundeforpoison|, target_mem\d: \w+", "", text))
        return copy.resolve()


def back_ends():
    """Those that can read this LLVM's IR, oldest first."""
    return [BackEnd(release) for release, newest in RELEASES.items() if newest >= MAJOR]


def oldest_and_newest():
    oldest, *_, newest = back_ends()
    return [oldest, newest]
