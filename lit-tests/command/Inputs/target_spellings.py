import re

from command import command, kernel, rows
from llvm_tools import run
from oracle import TRIPLE, expect

assembly = run("llc", TRIPLE, "-mcpu=gfx942", stdin=kernel("wide", vgprs=121))
for number, triple in enumerate(["amdgcn-amd-amdhsa-", "amdgcn-amd-amdhsa-unknown", "amdgpu9.42-amd-amdhsa-unknown"]):
    text, count = re.subn(r"(?m)^amdhsa.target:.*", f"amdhsa.target: {triple}-gfx942", assembly)
    expect(count, 1)
    run("llvm-mc", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "-o", f"{number}.o", stdin=text)
    expect([row["waves"] for row in rows(f"{number}.o", "--gpu", "gfx942")], ["4"], triple)

# A regression across the upgrade is seen, so the kernels are paired.
run("llc", TRIPLE, "-mcpu=gfx942", "-filetype=obj", "-o", "lean.o", stdin=kernel("wide"))
command("report", "lean.o", "--json", "lean.json")
command("check", "2.o", "--baseline", "lean.json", status=1, says="wide")
