; Each part keeps the entries of the call profile whose functions it has.
; RUN: %linked %s %t. 2 | FileCheck %s --implicit-check-not="!{ptr"

; CHECK-LABEL: PART 0
; CHECK: !{ptr @one, ptr @leaf, i64 10}
; CHECK-LABEL: PART 1
; CHECK: !{ptr @two, ptr @leaf, i64 20}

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
