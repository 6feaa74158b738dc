; RUN: %lower -S %s -o %t.ll
; RUN: FileCheck %s --input-file=%t.ll --implicit-check-not=offset.table
; RUN: llc -mcpu=gfx90a -global-isel < %t.ll 2>&1 | FileCheck %s --check-prefix=LLC --implicit-check-not=warning --implicit-check-not=s_trap
; RUN: llc -mcpu=gfx90a < %t.ll | FileCheck %s --check-prefix=LLC
; A second run changes nothing.
; RUN: %lower -S < %t.ll | tail -n +2 > %t.again
; RUN: opt -S < %t.ll | tail -n +2 | diff - %t.again
target triple = "amdgcn-amd-amdhsa"

; Two groups of kernels that have nothing in common both get address 0.
@red = internal addrspace(3) global [16000 x i32] poison
@blue = internal addrspace(3) global [3 x i32] poison
@filler = internal addrspace(3) global i32 poison
@wide = internal addrspace(3) global [124 x i32] poison

; CHECK-LABEL: @use_red(
; CHECK: store volatile i32 1, ptr addrspace(3) null, align 16
define internal void @use_red() noinline {
  store volatile i32 1, ptr addrspace(3) @red
  ret void
}
; CHECK-LABEL: @use_blue(
; CHECK: store volatile i32 2, ptr addrspace(3) null, align 16
define internal void @use_blue() noinline {
  store volatile i32 2, ptr addrspace(3) @blue
  ret void
}

; The back end sees the callee's bytes, so it does not promote this alloca past the limit.
; LLC: .amdhsa_kernel red1
; LLC-NEXT: group_segment_fixed_size 64000
define amdgpu_kernel void @red1(i32 %i, ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="1,64" {
  %private = alloca [33 x i32], addrspace(5)
  %cell = getelementptr inbounds [33 x i32], ptr addrspace(5) %private, i32 0, i32 %i
  store i32 %i, ptr addrspace(5) %cell
  call void @use_red()
  %x = load i32, ptr addrspace(5) %private
  store i32 %x, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @red2() {
  call void @use_red()
  ret void
}
define amdgpu_kernel void @blue1() {
  call void @use_blue()
  ret void
}

; The kernel's own small variable fills the hole after @blue, which saves a granule.
; CHECK-LABEL: @blue2(
; CHECK: "ExplicitUse"(ptr addrspace(3) @llvm.amdgcn.kernel.blue2.lds)
; CHECK: store volatile i32 3, {{.*}}@llvm.amdgcn.kernel.blue2.lds, i32 12), align 4
; CHECK: store volatile i32 4, {{.*}}@llvm.amdgcn.kernel.blue2.lds, i32 16), align 16
; LLC: .amdhsa_kernel blue2
; LLC-NEXT: group_segment_fixed_size 512
define amdgpu_kernel void @blue2() {
  call void @use_blue()
  store volatile i32 3, ptr addrspace(3) @filler
  store volatile i32 4, ptr addrspace(3) @wide
  ret void
}
