; Before LLVM 22, the module struct takes @wide too. That saves @both_a and @both_b their padding, and costs @narrow_only
; 4,096 bytes. ROCm 7.1 has the newer rule under an older number, so before 22 each kernel gets the smaller size.
; RUN: %linked %s %t. 3 | FileCheck %s -DBOTH=%if llvm-22+ %{4112%} %else %{4097%}
; CHECK: both_a: lds=[[BOTH]]
; CHECK: both_b: lds=[[BOTH]]
; CHECK: narrow_only: lds=1 vgprs

target triple = "amdgcn-amd-amdhsa"

@narrow = internal addrspace(3) global i8 poison
@wide = internal addrspace(3) global [4096 x i8] poison, align 16

define internal void @touch_narrow() noinline {
  store volatile i8 1, ptr addrspace(3) @narrow
  ret void
}

define internal void @touch_wide() noinline {
  store volatile i8 2, ptr addrspace(3) @wide
  ret void
}

define amdgpu_kernel void @both_a() {
  call void @touch_narrow()
  call void @touch_wide()
  ret void
}

define amdgpu_kernel void @both_b() {
  call void @touch_wide()
  call void @touch_narrow()
  ret void
}

define amdgpu_kernel void @narrow_only() {
  call void @touch_narrow()
  ret void
}
