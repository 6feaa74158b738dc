; Input that has one of the names that lowering gives is moved aside, and keeps any symbol that it exports.
; RUN: %lower -S %s | FileCheck %s
; RUN: %opt -passes='amdgpu-lower-module-lds<strategy=table>' %s | llc -mcpu=gfx90a | FileCheck %s --check-prefix=CODE
; RUN: %lower %s | llc -mcpu=gfx90a | FileCheck %s --check-prefix=CODE
target triple = "amdgcn-amd-amdhsa"

@llvm.amdgcn.k.dynlds = external addrspace(3) global [0 x i64]
@llvm.amdgcn.kernel.k.lds = internal addrspace(3) global [3 x i64] poison
@llvm.amdgcn.module.lds = internal addrspace(3) global i64 poison
@llvm.amdgcn.dynlds.offset.table = internal addrspace(4) constant i32 77
@llvm.amdgcn.kernel.other.lds = addrspace(1) global i32 88

; CHECK-DAG: @input.llvm.amdgcn.dynlds.offset.table = internal addrspace(4) constant i32 77
; CHECK-DAG: @llvm.amdgcn.k.dynlds = {{.*}} !absolute_symbol
; CODE: {{^}}llvm.amdgcn.kernel.other.lds:
; CODE-NEXT: .long 88
; CODE: .group_segment_fixed_size: {{32|40}}
; CODE: .name: k
define internal void @f() noinline {
  store volatile i64 1, ptr addrspace(3) @llvm.amdgcn.k.dynlds
  store volatile i64 2, ptr addrspace(3) @llvm.amdgcn.module.lds
  %kept = load volatile i32, ptr addrspace(4) @llvm.amdgcn.dynlds.offset.table
  ret void
}

define amdgpu_kernel void @k() {
  store volatile i64 3, ptr addrspace(3) @llvm.amdgcn.kernel.k.lds
  call void @f()
  ret void
}

define amdgpu_kernel void @other() {
  call void @f()
  ret void
}
