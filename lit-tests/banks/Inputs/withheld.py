import json
import subprocess

from findings import HEADER, Compiled, settings
from llvm_tools import opt
from machine import write

SOURCE = write(
    HEADER
    + """
__shared__ unsigned disputed[32][32], agreed[32][32];
KERNEL EXACTLY(32) down() { KEEP(disputed); USE(disputed[X][0]); }
KERNEL EXACTLY(32) diagonal() { KEEP(disputed); USE(disputed[X][31 - X]); }
KERNEL EXACTLY(32) first_column() { KEEP(agreed); USE(agreed[X][0]); }
KERNEL EXACTLY(32) last_column() { KEEP(agreed); USE(agreed[X][31]); }
KERNEL EXACTLY(32) assembly(unsigned *p) {
  __shared__ unsigned tile[32][32]; KEEP(tile);
  asm volatile("buffer_load_dword off, s[0:3], 0 lds" ::: "memory");
  USE(tile[X][0]);
}
KERNEL second_wave() {
  __shared__ unsigned tile[64][32]; KEEP(tile);
  if (X / 64 == 1) USE(tile[X - 64][0]);
}
""",
    ".hip",
)

compiled = Compiled(SOURCE)
(down,) = compiled.conflicts("down")
assert not down["remedies"] and "other kernels" in down["advice"] and not compiled.conflicts("diagonal"), down
assert all(compiled.conflicts(kernel)[0]["remedies"] for kernel in ("first_column", "last_column"))
assert not compiled.conflicts("assembly")[0]["remedies"] and compiled.reasons("assembly") == {"untraced"}

assert [one["least_block"] for one in compiled.conflicts("second_wave")] == [65], compiled.conflicts("second_wave")
for block, ways, unknown in ((64, [], 1), (128, [32], 0)):
    command = ["amdgpu-rs", "report", compiled.report, "--config", settings({"second_wave": block}), "--json", "-"]
    kernels = json.loads(subprocess.check_output(command))["reports"][0]["kernels"]
    (lds,) = (kernel["lds"] for kernel in kernels if kernel["name"] == "second_wave")
    assert [one["ways"] for one in lds["bank_conflicts"]] == ways, (block, lds)
    assert sum(one["accesses"] for one in lds["bank_check"]["unknown"]) == unknown, (block, lds)


def kernel(name, other_use):
    return f"""
@{name}.tile = internal addrspace(3) global [32 x [32 x i32]] poison
define amdgpu_kernel void @{name}(ptr addrspace(1) %from) "amdgpu-flat-work-group-size"="32,32"
    !reqd_work_group_size !0 {{
  {other_use.replace("TILE", f"ptr addrspace(3) @{name}.tile")}
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr [32 x i32], ptr addrspace(3) @{name}.tile, i32 %x
  %word = load volatile i32, ptr addrspace(3) %row
  ret void
}}"""


USES = {
    "alone": "store volatile i32 1, TILE",
    "calling": "call void @elsewhere(TILE)",
    "direct": "call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, TILE, i32 4, i32 0, i32 0)",
    "direct_somewhere": "%at = load volatile i32, ptr addrspace(1) %from\n%to = inttoptr i32 %at to ptr addrspace(3)\n"
    "call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 4, i32 0, i32 0)",
    # Its lanes would reach across any padding.
    "direct_askew": "call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, TILE, i32 4, i32 64, i32 0)",
}
module = "declare hidden void @elsewhere(ptr addrspace(3))" + "".join(kernel(*use) for use in USES.items())
module += "\n!0 = !{i32 32, i32 1, i32 1}"
flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-disable-output"]
report = json.loads(opt("amdgpu-resource-usage<json=->", *flags, write(module, ".ll")))
offered = {one["name"]: bool(one["lds"]["bank_conflicts"][0]["remedies"]) for one in report["kernels"]}
assert {name for name in USES if offered[name]} == {"alone", "direct"}, offered
