; Each part keeps the entries of the call profile whose functions it has.
; RUN: %opt -passes='amdgpu-split-module<parts=2;out=%t.>' -disable-output %s
; RUN: opt -passes=verify -S %t.0 | FileCheck %s --check-prefix=FIRST --implicit-check-not="!{ptr"
; RUN: opt -passes=verify -S %t.1 | FileCheck %s --check-prefix=SECOND --implicit-check-not="!{ptr"
; LLVM 19's back end cannot emit a call profile, split or not.
; RUN: %if llvm-21+ %{ %linked %s %t. 2 %}

; FIRST: !{ptr @one, ptr @leaf, i64 10}
; SECOND: !{ptr @two, ptr @leaf, i64 20}

target triple = "amdgcn-amd-amdhsa"

define internal void @leaf() noinline {
  ret void
}

define amdgpu_kernel void @one(ptr %p) {
  call void @leaf()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  call void @leaf()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 5, !"CG Profile", !1}
!1 = distinct !{!2, !3}
!2 = !{ptr @one, ptr @leaf, i64 10}
!3 = !{ptr @two, ptr @leaf, i64 20}
