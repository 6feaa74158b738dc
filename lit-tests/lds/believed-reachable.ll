; The back end's own lowering believes that inline assembly may call @callback, and would abort on
; finding its variables without addresses.
; RUN: %lower %s | llc -mcpu=gfx90a 2>&1 | FileCheck %s --implicit-check-not=warning
; CHECK: .amdhsa_group_segment_fixed_size 4
target triple = "amdgcn-amd-amdhsa"

@own = internal addrspace(3) global i32 poison
@never = internal addrspace(3) global [100 x i32] poison
@never_dynamic = external addrspace(3) global [0 x i32]
@registry = addrspace(1) global ptr @callback

define internal void @callback() {
  store volatile i32 0, ptr addrspace(3) @never
  store volatile i32 0, ptr addrspace(3) @never_dynamic
  ret void
}

define amdgpu_kernel void @k() {
  store volatile i32 0, ptr addrspace(3) @own
  call void asm sideeffect "s_nop 0", ""()
  ret void
}
