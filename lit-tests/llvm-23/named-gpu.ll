; A triple can name the GPU, in place of -mcpu and "target-cpu".
; RUN: %opt -mtriple=amdgpu9.50-amd-amdhsa -passes='amdgpu-lower-module-lds,print<amdgpu-resource-usage>' \
; RUN:   -disable-output %s 2>&1 | FileCheck %s --implicit-check-not=warning:
; CHECK: gfx950
; CHECK: 100000
; RUN: not %opt -mtriple=amdgpu9.0a-amd-amdhsa -passes=amdgpu-lower-module-lds -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=OVER
; OVER: error: {{.*}} exceeds the limit of 65536 for gfx90a

@tile = internal addrspace(3) global [25000 x i32] poison

define amdgpu_kernel void @k(i32 %i) {
  %p = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  store volatile i32 1, ptr addrspace(3) %p
  ret void
}
