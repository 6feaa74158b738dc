import json
import os
import subprocess
from pathlib import Path

from findings import HEADER, HERE
from llvm_tools import BINDIR, PLUGIN

Path("k.hip").write_text(
    HEADER
    + """static OUTLINED void down(unsigned *column) { USE(column[X * 32]); }
KERNEL column() { __shared__ unsigned tile[64][32]; KEEP(tile); down(tile[0]); }
KERNEL square() { __shared__ unsigned tile[16][16]; KEEP(tile); USE(tile[X][Y]); }
KERNEL gather(unsigned *p) { __shared__ unsigned table[64]; KEEP(table); USE(table[p[X]]); }
__shared__ unsigned common[32][32];
KERNEL EXACTLY(32) down_both() { KEEP(common); USE(common[X][0]); }
KERNEL EXACTLY(32) along_both() { KEEP(common); USE(common[0][X]); }
KERNEL without(unsigned *p) { p[X] = 1; }
"""
)
CLANG = [f"{BINDIR}/clang", "-xhip", "--offload-arch=gfx90a", "-nogpulib", "-nogpuinc", "--offload-device-only"]
CLANG += ["--no-gpu-bundle-output", "-cuid=test", "-O2", "-g", f"-fpass-plugin={PLUGIN}", "k.hip", "-o", "k.co"]


def run(command, status, says, environment=None):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (environment or {}))
    text = done.stdout + done.stderr
    assert done.returncode == status and all(words in text for words in says), (command, done.returncode, text)
    return text


def compile(parameters, *says, status=0, flags=(), then="", cache=None):
    environment = {"AMDGPU_RS_PASSES": f"amdgpu-resource-usage<{parameters}>{then}"}
    return run([*CLANG, *flags], status, says, environment | ({"AMDGPU_RS_CACHE": cache} if cache else {}))


def command(arguments, *says, status=0):
    return run(["amdgpu-rs", *arguments.split()], status, says)


def configure(**entries):
    Path("s.toml").write_text("".join(f'[[kernel]]\nmatch = "{name}"\n{keys}\n' for name, keys in entries.items()))


def report(folder, parameters="", *says, **options):
    """Returns each kernel's findings."""
    Path(folder).mkdir()
    compile(f"json={folder}/;{parameters}", *says, **options)
    (path,) = Path(folder).iterdir()
    kernels = json.loads(path.read_text())["kernels"]
    return {one["name"]: (one["lds"]["bank_conflicts"], one["lds"]["bank_check"]) for one in kernels}


FINDING = "32-way conflict on column::tile at k.hip:2 (ds_read_b32, loop depth 0): pad its rows from 32 to 33 elements"
UNKNOWN = "not known for 1 of 1 LDS access: 1 with an index from memory (at k.hip:5)"
ASSUMED = "the block's size is not known, and is taken to fill whole waves"
CAVEAT = "max-bank-ways only as far as is known"

plain = report("plain", "", f"Banks   {FINDING}", UNKNOWN, ASSUMED, then=",print<amdgpu-resource-usage>")
assert plain["without"][0] == [] and plain["without"][1]["accesses"] == 0
compile("", f"column: Banks: {FINDING}", UNKNOWN, flags=["-Rpass-analysis=amdgpu-resource-usage"])

# The pass's gate.
compile("max-bank-ways=31", "@column", "of 32 ways, over max-bank-ways=31", FINDING, status=1)
compile("max-bank-ways=0", "max-bank-ways", "where 1 is no conflict", status=1)
compile("max-bank-ways=32", "@gather", CAVEAT, UNKNOWN)
configure(square="block = [16, 16]\nmax-bank-ways = 4", column="block = 2\nmax-bank-ways = 2")
said = compile("config=s.toml", "@square", "of 8 ways, over max-bank-ways=4", status=1)
assert "@column" not in said and CAVEAT not in said
compile(
    "max-bank-ways=32",
    "AMD has not published which lanes 'gfx1030' serves together",
    flags=["--no-offload-arch=gfx90a", "--offload-arch=gfx1030"],
)

Path("more.ll").write_text(
    """@tile = addrspace(3) global [64 x i32] poison
declare hidden void @elsewhere(ptr addrspace(3))
define amdgpu_kernel void @calling() {
  call void @elsewhere(ptr addrspace(3) @tile)
  ret void
}
define amdgpu_kernel void @assembly() {
  call void asm sideeffect "ds_max_u32 $0, $1", "v,v"(ptr addrspace(3) @tile, i32 1)
  ret void
}
"""
)
OPT = [f"{BINDIR}/opt", "-load-pass-plugin", PLUGIN, "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-disable-output"]
for kernel, why in (("calling", "it calls code outside the module"), ("assembly", "the back end does not tell")):
    Path("one.toml").write_text(f'[[kernel]]\nmatch = "{kernel}"\nmax-bank-ways = 1')
    run([*OPT, "-passes=amdgpu-resource-usage<config=one.toml>", "more.ll"], 0, [CAVEAT, why])

# The command's.
command("report plain", FINDING)
command("check plain --max-bank-ways 31", FINDING, status=1)
command("check plain --max-bank-ways 32", CAVEAT)
command("check plain --max-bank-ways 0", status=2)
command("check k.co --max-bank-ways 32", "@column", "its bank conflicts are not known", status=1)
old = HERE.parents[1] / "usage/Inputs/report-v1.json"
run(["amdgpu-rs", "report", old, "--html", "old.html"], 0, [])
run(["amdgpu-rs", "check", old, "--max-bank-ways=32"], 1, ["its bank conflicts are not known"])
# What was found for a whole wave says nothing of two threads.
command("check plain --config s.toml", "cannot be held to max-bank-ways=2", status=1)
passed_on = json.loads(command("report plain --json -"))["reports"][0]["kernels"]
assert {one["name"]: (one["lds"]["bank_conflicts"], one["lds"]["bank_check"]) for one in passed_on} == plain

# A cached build finds the same, and follows the settings.
remarks = {"cache": "cache", "flags": ["-Rpass=amdgpu-rs-cache"]}
assert report("cold", "", " 0 hits", **remarks) == report("warm", "", " 0 misses", **remarks) == plain
configure(square="block = [16, 16]", column="block = 2")
shaped = report("shaped", "config=s.toml", " 2 misses", **remarks)
assert shaped == report("uncut", "config=s.toml") and [shaped[name][0][0]["ways"] for name in ("square", "column")] == [
    8,
    2,
]
