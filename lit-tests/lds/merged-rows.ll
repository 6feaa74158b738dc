; Two kernels fit only without raised alignment, and have equal rows in the table. The variable that
; lands off its 16 bytes must not be claimed aligned, whichever kernel's row was kept.
; RUN: %lower -mcpu=gfx90a -S %s | FileCheck %s
; CHECK: @llvm.amdgcn.lds.offset.table = {{.*}} [2 x [1 x i32]]
target triple = "amdgcn-amd-amdhsa"

@int.long = internal addrspace(3) global [9001 x i32] poison, align 4
@int.short = internal addrspace(3) global [7383 x i32] poison, align 4
; CHECK-LABEL: @fill.int.long(
; CHECK: store volatile i32 0, {{.*}}, align 4
define internal void @fill.int.long() {
  store volatile i32 0, ptr addrspace(3) @int.long, align 4
  ret void
}
define amdgpu_kernel void @only.int.long() {
  call void @fill.int.long()
  ret void
}
define internal void @fill.int.short() {
  store volatile i32 0, ptr addrspace(3) @int.short, align 4
  ret void
}
define amdgpu_kernel void @only.int.short() {
  call void @fill.int.short()
  ret void
}
define amdgpu_kernel void @both.int() {
  call void @fill.int.long()
  call void @fill.int.short()
  ret void
}

@float.long = internal addrspace(3) global [9001 x i32] poison, align 4
@float.short = internal addrspace(3) global [7383 x i32] poison, align 4
; CHECK-LABEL: @fill.float.long(
; CHECK: store volatile i32 0, {{.*}}, align 4
define internal void @fill.float.long() {
  store volatile i32 0, ptr addrspace(3) @float.long, align 4
  ret void
}
define amdgpu_kernel void @only.float.long() {
  call void @fill.float.long()
  ret void
}
define internal void @fill.float.short() {
  store volatile i32 0, ptr addrspace(3) @float.short, align 4
  ret void
}
define amdgpu_kernel void @only.float.short() {
  call void @fill.float.short()
  ret void
}
define amdgpu_kernel void @both.float() {
  call void @fill.float.long()
  call void @fill.float.short()
  ret void
}
