from emulator import faults
from machine import Build, write

# Each case runs as two waves. v0 is 4 * thread, v1 and s[20:21] point to 16 bytes of stack and to 512 of global
# memory, and v2 is 0. LDS has 512 bytes. v3 to v7 and s22 to s25 are declared, and were never written.
WAIT, LOAD, STORE = (
    "s_waitcnt vmcnt(0) lgkmcnt(0)",
    "global_load_dword v3, v0, s[20:21]",
    "global_store_dword v0, v3, s[20:21]",
)
OTHER_WAVE, FILL = "v_xor_b32 v4, 256, v0", f"ds_write_b32 v0, v0; {WAIT}"
DIRECT = "v_readfirstlane_b32 s22, v0; s_mov_b32 m0, s22; global_load_lds_dword v0, s[20:21]"
TO_LDS = "s_mov_b64 s[22:23], src_shared_base; v_mov_b32 v4, v0; v_mov_b32 v5, s23"

CASES = [
    (None, "ds_write_b32 v0, v0"),
    ("lds-bounds", "ds_write_b32 v0, v0 offset:1"),
    ("lds-bounds", f"{TO_LDS}; flat_store_dword v[4:5], v0 offset:4"),
    (None, "scratch_store_dword v1, v0, off offset:12"),
    ("stack-bounds", "scratch_store_dword v1, v0, off offset:64"),
    (None, LOAD),
    ("memory-bounds", f"{LOAD} offset:1"),
    ("memory-bounds", f"{LOAD} offset:-1"),
    ("memory-bounds", "s_load_dwordx2 s[22:23], s[20:21], 508"),
    ("memory-bounds", "s_getpc_b64 s[22:23]; global_store_dword v2, v0, s[22:23]"),
    ("memory-bounds", "s_setpc_b64 s[20:21]"),
    ("misaligned", "ds_add_u32 v2, v0 offset:2"),
    ("misaligned", "s_load_dword s22, s[20:21], 2"),
    (None, "v_mov_b32 v7, 0"),
    ("register-bounds", "v_mov_b32 v8, 0"),
    ("register-bounds", "v_accvgpr_write_b32 a0, 0"),
    (None, "s_mov_b32 s25, 0"),
    ("register-bounds", "s_mov_b32 s26, 0"),
    ("register-bounds", "s_set_gpr_idx_on 5, gpr_idx(DST); v_mov_b32 v3, 0"),
    # What was never written may be copied, masked off and left unchosen.
    (None, f"v_and_b32 v3, 0, v4; {STORE}"),
    (None, f"s_mov_b64 vcc, 0; v_cndmask_b32 v3, v0, v4, vcc; {STORE}"),
    (None, "v_lshlrev_b32 v3, 8, v4; global_store_byte v0, v3, s[20:21]"),
    ("unwritten", f"v_lshlrev_b32 v3, 31, v4; {STORE}"),
    ("unwritten", f"ds_read_b32 v3, v0; {WAIT}; {STORE}"),
    ("unwritten", f"scratch_load_dword v3, v1, off; {WAIT}; {STORE}"),
    ("unwritten", f"ds_write_b32 v0, v4; ds_read_b32 v3, v0; {WAIT}; v_add_f32 v3, 1.0, v3; {STORE}"),
    ("unwritten", "ds_read_b32 v3, v4"),
    ("unwritten", "s_cmp_eq_u32 s22, 0; s_cbranch_scc1 0"),
    ("unwritten", "v_cmp_eq_u32 vcc, 0, v3; s_cbranch_vccz 0"),
    ("unwritten", "v_cmp_eq_u32 vcc, 0, v3; s_and_saveexec_b64 s[22:23], vcc"),
    ("unwritten", "s_setpc_b64 s[22:23]"),
    (None, f"{FILL}; s_barrier; {OTHER_WAVE}; ds_read_b32 v3, v4"),
    ("race", f"{FILL}; {OTHER_WAVE}; ds_read_b32 v3, v4"),
    ("race", f"{FILL}; s_barrier; {OTHER_WAVE}; ds_read_b32 v3, v4; {FILL}"),
    ("race", "ds_write_b8 v2, v2"),
    (None, "v_lshrrev_b32 v4, 8, v0; ds_write_b8 v4, v2"),
    (None, "ds_read_b32 v3, v2"),
    (None, "ds_add_u32 v2, v0"),
    ("race", "ds_add_u32 v2, v0; ds_read_b32 v3, v2"),
    ("race", f"{TO_LDS}; v_mov_b32 v4, 0; flat_store_dword v[4:5], v0"),
    (None, f"{LOAD}; global_load_dword v4, v0, s[20:21]; s_waitcnt vmcnt(1); {STORE}"),
    ("in-flight", f"global_load_dword v4, v0, s[20:21]; {LOAD}; s_waitcnt vmcnt(1); {STORE}"),
    ("in-flight", f"{LOAD}; s_waitcnt lgkmcnt(0); {STORE}"),
    ("in-flight", f"{LOAD}; v_mov_b32 v3, 0"),
    ("in-flight", f"{LOAD}; ds_read_b32 v3, v0"),
    (None, f"{LOAD}; {LOAD}"),
    (None, "ds_read_b32 v3, v0; ds_read_b32 v4, v0; s_waitcnt lgkmcnt(1); v_mov_b32 v5, v3"),
    ("in-flight", "ds_read_b32 v3, v0; s_load_dword s22, s[20:21], 0; s_waitcnt lgkmcnt(1); v_mov_b32 v5, v3"),
    ("in-flight", "s_load_dword s22, s[20:21], 0; ds_read_b32 v3, v0; s_waitcnt lgkmcnt(1); v_mov_b32 v5, s22"),
    ("in-flight", f"{TO_LDS}; flat_load_dword v3, v[4:5]; s_waitcnt vmcnt(0); v_mov_b32 v6, v3"),
    ("in-flight", "ds_bpermute_b32 v3, v0, v0; v_mov_b32 v5, v3"),
    (None, f"{DIRECT}; {WAIT}; ds_read_b32 v3, v0; s_barrier; {OTHER_WAVE}; ds_read_b32 v3, v4"),
    ("in-flight", f"{DIRECT}; ds_read_b32 v3, v0"),
    ("in-flight", f"{DIRECT}; ds_write_b32 v0, v0"),
    ("in-flight", f"{DIRECT}; s_barrier; {WAIT}; {OTHER_WAVE}; ds_read_b32 v3, v4"),
    # The first wave waits too late for the second, which alone reads.
    ("race", f"{DIRECT}; s_barrier; {WAIT}; s_cmp_eq_u32 s22, 0; s_cbranch_scc1 2; ds_read_b32 v3, v2"),
    ("unsupported", "v_sin_f32 v3, v0"),
    ("unsupported", "v_add_f32_e64 v3, v0, v0 mul:2"),
    ("unsupported", "v_mov_b32_dpp v3, v0 row_mirror"),
    ("unsupported", "s_mov_b32 s22, ttmp0"),
    ("unsupported", ".long 0xffffffff"),
    (None, "s_branch 1; v_sin_f32 v3, v0"),
    ("trap", "s_trap 2"),
    ("endless", "s_branch -1"),
]


def kernel(number, code):
    code = code.replace("; ", r"\0A")
    return f"""
define amdgpu_kernel void @case{number}(ptr addrspace(1) %buffer) "amdgpu-lds-size"="512" {{
  %stack = alloca [4 x i32], addrspace(5)
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = shl i32 %thread, 2
  call void asm sideeffect "{WAIT}\\0A{code}", "{{v0}},{{v1}},{{v2}},{{s[20:21]}},~{{v7}},~{{s25}},~{{vcc}}"
    (i32 %offset, ptr addrspace(5) %stack, i32 0, ptr addrspace(1) %buffer)
  ret void
}}"""


kernels = "".join(kernel(number, code) for number, (_, code) in enumerate(CASES))
gpu = Build("gfx942", plugin=False).load(write('target triple = "amdgcn-amd-amdhsa"' + kernels, ".ll"))
for number, (kind, code) in enumerate(CASES):
    print(number, code)
    if kind:
        with faults(kind, f"kernel case{number}, work-group [0, 0, 0], wave ", f"` at case{number}+0x"):
            gpu.launch(f"case{number}", gpu.array(range(128)), threads=128, steps=1000)
    else:
        gpu.launch(f"case{number}", gpu.array(range(128)), threads=128, steps=1000)
