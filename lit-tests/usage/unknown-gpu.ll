; A GPU that the table lacks gets its figures, but no limit and no occupancy.
; DEFINE: %{on} = %opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a -disable-output
; RUN: %{on} -passes='amdgpu-resource-usage<json=%t.json;html=%t.html;max-lds=4096>,print<amdgpu-resource-usage>' \
; RUN:   -pass-remarks-analysis=amdgpu-resource-usage %s 2>&1 | FileCheck %s
; RUN: %assert %t.json %s
; ASSERT: future.occupancy is None and future.declared.lds_bytes == 4096 and present.occupancy.waves == 8
; CHECK-DAG: warning: amdgpu-resource-usage: this release does not know the GPU 'gfx9999'
; CHECK-DAG: future: {{.*}} 4096 bytes of LDS, {{.*}}, unknown occupancy
; CHECK-DAG: 4096 0 0 {{[0-9]+}} ? ? gfx9999 future

; RUN: not %{on} -passes='amdgpu-resource-usage<min-occupancy=1>' %s 2>&1 | FileCheck %s --check-prefix=BUDGET
; RUN: not amdgpu-rs check --min-occupancy 1 %t.json 2>&1 | FileCheck %s --check-prefix=BUDGET
; BUDGET: @future cannot be held to min-occupancy=1: this release cannot tell its occupancy on 'gfx9999'
; RUN: not %{on} -passes='amdgpu-resource-usage<max-bank-ways=2>' %s 2>&1 | FileCheck %s --check-prefix=BANKS
; BANKS: @future cannot be held to max-bank-ways=2: this release cannot tell its bank conflicts on 'gfx9999'

; RUN: %{on} -passes='amdgpu-resource-usage<baseline=%t.json>' %s
; RUN: sed 's/1024 x i32/1025 x i32/' %s | not %{on} -passes='amdgpu-resource-usage<baseline=%t.json>' 2>&1 \
; RUN:   | FileCheck %s --check-prefix=GROWN
; GROWN: @future may have lost occupancy

; RUN: sed 's/1024 x i32/99999 x i32/' %s | %{on} -passes=amdgpu-lower-module-lds

; RUN: sed 's/"target-cpu"="[^"]*"//' %s | %opt -mtriple=amdgcn-amd-amdhsa -passes=amdgpu-resource-usage -disable-output 2>&1 \
; RUN:   | FileCheck %s --check-prefix=UNNAMED
; UNNAMED: warning: amdgpu-resource-usage: no GPU is named

@tile = internal addrspace(3) global [1024 x i32] poison

define amdgpu_kernel void @future() "target-cpu"="gfx9999" {
  store volatile i32 1, ptr addrspace(3) @tile
  ret void
}

define amdgpu_kernel void @present() {
  ret void
}
