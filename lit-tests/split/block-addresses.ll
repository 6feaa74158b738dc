; A block's address exists only in its function's module, so all that holds one stays there. The LDS
; makes the pass work on a duplicate, whose addresses must be its own too.
; RUN: %opt -passes='amdgpu-split-module<parts=3;out=%t.>' -disable-output %s
; RUN: opt -S %t.0 | FileCheck %s
; RUN: opt -S %t.1 | FileCheck %s --check-prefix=APART --implicit-check-not=blockaddress

; CHECK: @labels = {{.*}} [ptr blockaddress(@dispatch, %left), ptr blockaddress(@dispatch, %right)]
; CHECK: define amdgpu_kernel void @before(
; CHECK: store volatile ptr blockaddress(@dispatch, %left)
; CHECK: define internal void @dispatch(
; CHECK: define amdgpu_kernel void @caller(
; APART: @labels.split.{{.*}} = external hidden
; APART: define amdgpu_kernel void @reader(

target triple = "amdgcn-amd-amdhsa"

@labels = internal addrspace(4) constant [2 x ptr] [ptr blockaddress(@dispatch, %left), ptr blockaddress(@dispatch, %right)]
@lds = internal addrspace(3) global i32 poison

define amdgpu_kernel void @before(ptr %p) {
  store volatile ptr blockaddress(@dispatch, %left), ptr %p
  ret void
}

define internal void @dispatch(i32 %n) {
  %slot = getelementptr ptr, ptr addrspace(4) @labels, i32 %n
  %label = load ptr, ptr addrspace(4) %slot
  indirectbr ptr %label, [label %left, label %right]
left:
  store i32 0, ptr addrspace(3) @lds
  ret void
right:
  ret void
}

define amdgpu_kernel void @caller(i32 %n) {
  call void @dispatch(i32 %n)
  ret void
}

define amdgpu_kernel void @reader() {
  %label = load volatile ptr, ptr addrspace(4) @labels
  ret void
}
