; A module for another target is left as it was, and no file is written.
; RUN: rm -rf %t && mkdir %t && cd %t
; RUN: opt -S %s -o %t.stock
; RUN: %opt -S %s -o %t.ours -passes='amdgpu-expand-constexprs<all>,amdgpu-lower-module-lds,amdgpu-split-module<parts=2;out=p>,amdgpu-resource-usage<json=r;annotate>' 2>&1 | FileCheck %s --implicit-check-not=warning
; CHECK: warning: amdgpu-split-module does not run, because the target is 'nvptx64-nvidia-cuda', not amdgcn
; CHECK: warning: amdgpu-resource-usage does not run
; RUN: diff %t.stock %t.ours
; RUN: ls | count 0

; Nor does the plugin join such a target's pipelines.
; RUN: %opt -passes='default<O2>,lto<O2>' -debug-pass-manager -disable-output %s 2>&1 | not grep amdgpu-rs::

target triple = "nvptx64-nvidia-cuda"

@v = internal addrspace(3) global [2 x i32] undef

define ptx_kernel void @k() {
  store volatile i32 1, ptr addrspacecast (ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @v, i32 1) to ptr)
  ret void
}
