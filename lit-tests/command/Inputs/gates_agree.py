import json
import os
import re
import subprocess
from pathlib import Path

from command import HIP, ROOT, attempt, build, command, kernel, run_pass
from llvm_tools import MAJOR, BINDIR, PLUGIN
from oracle import expect


def launcher(number, **figures):
    return kernel(f"_ZN3lib3runIZ1fvEUliE{number}_EEvT_", **figures)


EDITS = [
    ([kernel("k")], [kernel("k", vgprs=40)], []),
    ([kernel("k")], [kernel("k", vgprs=100)], ["lost-occupancy"]),
    ([kernel("k")], [kernel("k", stack=1024)], ["larger-stack"]),
    ([kernel("k", vgprs=100)], [kernel("k", vgprs=100, spills=True)], ["more-spills"]),
    ([kernel("k", vgprs=200)], [kernel("k", spills=True)], ["trade"]),
    ([kernel("k")], [kernel("k"), kernel("added", spills=True, stack=64)], []),
    ([kernel("_Z1ki")], [kernel("_Z1kif", stack=1024)], ["larger-stack"]),
    ([kernel("_ZL1kv.intern.a1")], [kernel("_ZL1kv.intern.b2", lds=60000)], ["lost-occupancy"]),
    ([launcher(0, vgprs=200), launcher(1)], [launcher(0, vgprs=9), launcher(1, vgprs=200), launcher(2)], []),
    ([launcher(0), launcher(1, vgprs=200)], [launcher(1, vgprs=99), launcher(2, vgprs=200)], ["lost-occupancy"]),
]


def verdict(done):
    return done.returncode, re.findall(r"^(?:error|  kernel).* \[([a-z-]+)\]$", done.stderr, re.M)


for old, new, ids in EDITS:
    run_pass("json=pass.json", *old)
    command("report", build("k.o", *old), "--json", "list.json", "--write-baseline", "short.json")
    command("report", "pass.json", "--write-baseline", "short-of-pass.json")
    build("k.o", *new)
    for baseline in "pass.json", "list.json", "short.json", "short-of-pass.json":
        runs = [run_pass(f"baseline={baseline};json=new.json", *new)]
        runs += [attempt("check", side, "--baseline", baseline) for side in ("k.o", "new.json")]
        for done in runs:
            expect(verdict(done), (int(bool(ids)), ids), baseline, new, done.stderr)

# The two print one table.
STORED = ROOT / "crates/cli/tests/stored"


def compile_stored(passes, *flags):
    device = ["--offload-arch=gfx90a", "--offload-device-only", "--no-gpu-bundle-output", f"-fpass-plugin={PLUGIN}"]
    words = [f"{BINDIR}/clang++", *HIP, *device, *flags, STORED / "kernels.hip", "-o", "k.co"]
    return subprocess.run(words, env=os.environ | {"AMDGPU_RS_PASSES": passes}, capture_output=True, text=True)


Path("reports").mkdir()
printed = compile_stored("amdgpu-resource-usage<json=reports/>,print<amdgpu-resource-usage>", "-g").stderr
table = command("report", "reports", "--all")
assert table in printed and ">=" in table, table
# LLVM 23 declares enough stack for a call through a table.
assert "corrupt memory" in table and "[too-little-stack]" in table or MAJOR >= 23, table

# What the last release stored. In a build, only the command's baseline serves every source.
(written,) = Path("reports").iterdir()
written.write_bytes((STORED / "pass.json").read_bytes())
assert "cannot use the baseline" in compile_stored(f"amdgpu-resource-usage<baseline={STORED}/pass.json>").stderr
for baseline in "reports/", STORED / "command.json":
    said = compile_stored(f"amdgpu-resource-usage<baseline={baseline}>", "-DEDITED").stderr
    assert "[transpose<128>] lost occupancy" in said and "[hold] lost occupancy in a trade" in said, said
said = compile_stored(f"amdgpu-resource-usage<config={STORED}/settings.toml>").stderr
assert "over max-bank-ways=2" in said and "[search] cannot be held" not in said, said

# A report that lies in a folder yields to the binary that it was made from, on either side.
build("tree/k.o", kernel("k", vgprs=200))
command("report", "tree", "--json", "tree/stale.json")
build("tree/k.o", kernel("k"))
command("check", "tree", "--max-vgprs=8")
command("check", build("later/k.o", kernel("k", vgprs=200)), "--baseline", "tree", status=1, says="lost occupancy")

# A report of another file of that name still counts, and a processor that the baseline lacks draws a warning.
command("report", "later", "--json", "tree/other.json")
command("check", "tree", "--max-vgprs=8", status=1, says="later/k.o")
build("later/more.o", kernel("k"), gpu="gfx942")
command("check", "later", "--baseline", "tree/other.json", says="the baseline has no kernel for gfx942")

# A baseline that has a kernel from both a binary and the pass keeps the needed figures.
Path("both").mkdir()
exact = kernel("k", threads=768).replace('"1,768"', '"768,768"')
run_pass("json=both/k.json", exact)
command("check", build("both/k.o", exact), "--baseline", "both/k.json")
command("report", "both", "--write-baseline", "both.json")
command("check", "both", "--baseline", "both.json")
edited = json.loads(Path("both/k.json").read_text())
edited["kernels"][0]["needed"]["stack_bytes"] = 4000
Path("both/k.json").write_text(json.dumps(edited))
command("check", "both", "--baseline", "both.json", status=1, says="needed stack 0 -> 4000")

command("report", "short.json", status=2, says="serves only for --baseline")
Path("cut.json").write_text("".join(Path("short.json").read_text().splitlines(keepends=True)[:-1]))
command("check", "k.o", "--baseline", "cut.json", status=2, says="truncated or damaged")
