; After a refusal the back end must not get the module, since it would abort on it. Later passes are skipped.
; RUN: rm -rf %t && mkdir %t && cd %t
; RUN: opt %s -o mixed.bc
; DEFINE: %{failing} = env 'AMDGPU_RS_PASSES=amdgpu-resource-usage<json=report>' not
; DEFINE: %{check} = 2>&1 | FileCheck %s --implicit-check-not='error:' --implicit-check-not=ERROR --implicit-check-not='Stack dump'
; RUN: %{failing} %{amdgcn} -mcpu=gfx90a -O0 %{in_clang} -c mixed.bc -o out %{check}
; RUN: %{failing} ld.lld -shared -plugin-opt=mcpu=gfx90a -plugin-opt=O0 --load-pass-plugin=%plugin mixed.bc -o out %{check}
; RUN: %if llvm-22+ %{ %{failing} llc -mcpu=gfx90a --load-pass-plugin=%plugin mixed.bc -o out %{check} %}
; RUN: ls | count 1

; CHECK: error: amdgpu-lower-module-lds: Module cannot mix absolute and non-absolute LDS GVs

target triple = "amdgcn-amd-amdhsa"

@placed = internal addrspace(3) global i32 poison, !absolute_symbol !0
@free = internal addrspace(3) global i32 poison
@table = addrspace(1) constant [2 x ptr] [ptr @k, ptr getelementptr (i8, ptr @other, i64 4)]
@other = alias void (), ptr @k

define amdgpu_kernel void @k() "amdgpu-lds-size"="4" {
  store volatile i32 1, ptr addrspace(3) @placed
  store volatile i32 2, ptr addrspace(3) @free
  ret void
}

!0 = !{i32 0, i32 1}
