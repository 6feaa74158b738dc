; A kernel's own variables stay where stock puts them, unless moving them saves a granule of 512 bytes.
; RUN: %lower -mcpu=gfx90a -S %s | FileCheck %s
; RUN: opt -mcpu=gfx90a -passes=amdgpu-lower-module-lds -S %s | FileCheck %s --check-prefix=STOCK
target triple = "amdgcn-amd-amdhsa"

@a = internal addrspace(3) global [100 x i8] poison
@b = internal addrspace(3) global [48 x i8] poison
@c = internal addrspace(3) global [1030 x i8] poison, align 1024
@d = internal addrspace(3) global [1024 x i8] poison, align 1024

define amdgpu_kernel void @within_a_granule() {
  store volatile i8 1, ptr addrspace(3) @a
  store volatile i8 2, ptr addrspace(3) @b
  ret void
}

define amdgpu_kernel void @across_a_granule() {
  store volatile i8 1, ptr addrspace(3) @c
  store volatile i8 2, ptr addrspace(3) @d
  ret void
}

; STOCK: "amdgpu-lds-size"="160"
; STOCK: "amdgpu-lds-size"="3072"
; CHECK: "amdgpu-lds-size"="160"
; CHECK: "amdgpu-lds-size"="2054"
