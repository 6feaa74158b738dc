; A pointer call that llc resolves is direct in every part, and not only beside its target's original.
; RUN: split-file %s %t
; RUN: %linked %t/table.ll %t/table 2 | FileCheck %s
; RUN: %linked %t/inlined.ll %t/inlined 2 | FileCheck %s

; CHECK-LABEL: PART 0
; CHECK: call void @framed
; CHECK-LABEL: PART 1
; CHECK: call void @framed
; CHECK-LABEL: KERNELS
; CHECK-NEXT: one: {{.*}} stack=2{{..}} dynamic=0 {{.*}} as unsplit
; CHECK-NEXT: two: {{.*}} stack=2{{..}} dynamic=0 {{.*}} as unsplit

; Stock's grouping goes by the calls as they are written.
; RUN: %linked %t/table.ll %t/stock 2 max-depth=8 | FileCheck %s --check-prefix=STOCK --implicit-check-not="call void @"
; STOCK-COUNT-2: call void %target()

;--- table.ll
target triple = "amdgcn-amd-amdhsa"

@table = internal addrspace(4) constant ptr @framed

define internal void @framed() noinline norecurse {
  %frame = alloca [64 x i32], addrspace(5)
  store volatile i32 1, ptr addrspace(5) %frame
  ret void
}

define amdgpu_kernel void @one(ptr %p) {
  %target = load ptr, ptr addrspace(4) @table
  call void %target()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  %target = load ptr, ptr addrspace(4) @table
  call void %target()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

;--- inlined.ll
target triple = "amdgcn-amd-amdhsa"

define internal void @framed() noinline norecurse {
  %frame = alloca [64 x i32], addrspace(5)
  store volatile i32 1, ptr addrspace(5) %frame
  ret void
}

define internal void @run(ptr %target) alwaysinline {
  call void %target()
  ret void
}

define amdgpu_kernel void @one(ptr %p) {
  call void @run(ptr @framed)
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  call void @run(ptr @framed)
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}
