"""Runs the command, and builds small inputs for it."""

import csv
import io
import json
import subprocess
from pathlib import Path

from llvm_tools import BINDIR, PLUGIN, run
from oracle import TRIPLE

ROOT = Path(__file__).resolve().parents[3]
HIP = ["-x", "hip", "-nogpuinc", "-nogpulib", "-O2", f"-I{ROOT}/lit-tests/toolchains/Inputs"]


def attempt(*words, **options):
    return subprocess.run(["amdgpu-rs", *map(str, words)], capture_output=True, text=True, **options)


def command(*words, status=0, says=(), **options):
    """Its standard output. `says` lists texts that standard error must hold; if there are none, it must be empty."""
    done = attempt(*words, **options)
    assert done.returncode == status, f"{words} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    says = [says] if isinstance(says, str) else says
    assert all(text in done.stderr for text in says) and (says or not done.stderr), f"{words}:\n{done.stderr}"
    return done.stdout


def outdate(path, edit=lambda kernel: None):
    """Makes the command's JSON, or a short baseline, like that of the releases before descriptors were obeyed."""
    stored = json.loads(Path(path).read_text())
    for part in stored.get("reports", [stored]):
        del part["revision"]
        for kernel in part.get("kernels", part.get("baseline")):
            del kernel["code_bytes"]
            edit(kernel)
    Path(path).write_text(json.dumps(stored))


def reports(*words, **options):
    return json.loads(command("report", *words, "--json", "-", **options))["reports"]


def rows(*words, **options):
    return list(csv.DictReader(io.StringIO(command("report", *words, "--csv", "-", **options))))


def kernel(name, vgprs=8, stack=0, lds=0, threads=256, spills=False, dynamic_stack=False, attributes=""):
    body = f'call void asm sideeffect "", "~{{v{vgprs - 1}}}"()\n'
    if dynamic_stack:
        body += "%callee = inttoptr i32 %n to ptr\ncall void %callee()\n"
    if stack:
        body += f"%frame = alloca i8, i32 {stack}, align 4, addrspace(5)\n"
        body += "store volatile i8 0, ptr addrspace(5) %frame\n"
    if spills:
        clobbers = ",".join(f"~{{s{n}}}" for n in range(4, 100))
        body += f'%v = call <16 x i32> asm sideeffect "", "=s"()\ncall void asm sideeffect "", "{clobbers}"()\n'
        body += 'call void asm sideeffect "", "s"(<16 x i32> %v)\n'
    attributes += f' "amdgpu-lds-size"="{lds}" "amdgpu-flat-work-group-size"="1,{threads}"'
    name = "".join(f"\\{byte:02X}" for byte in name.encode())
    return f'define amdgpu_kernel void @"{name}"(i32 %n) {attributes} {{\n{body}ret void\n}}\n'


def build(path, *kernels, gpu="gfx90a", flags=()):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    run("llc", TRIPLE, f"-mcpu={gpu}", *flags, "-filetype=obj", "-o", path, stdin="".join(kernels))
    return path


def run_pass(parameters, *kernels):
    words = [f"{BINDIR}/opt", "-load-pass-plugin", PLUGIN, TRIPLE, "-mcpu=gfx90a", "-disable-output"]
    words.append(f"-passes=amdgpu-resource-usage<{parameters}>")
    return subprocess.run(words, input="".join(kernels), capture_output=True, text=True)


def hip(name, output, *flags):
    """Compiles a source whose one kernel starts on line 3."""
    source = Path(f"src/{name}.hip")
    source.parent.mkdir(exist_ok=True)
    body = "__shared__ volatile int tile[300]; tile[*p] = 1; *p = tile[7];"
    source.write_text(f'#include "hip.h"\n\n__global__ void {name}(int *p) {{\n{body}\n}}\n')
    run("clang++", *HIP, "--offload-arch=gfx90a", *flags, "-fPIC", "-c", source, "-o", output)
    return output
