; An alias or ifunc is defined once, beside its target, whoever uses it.
; RUN: %linked %s %t. 3 | FileCheck %s --implicit-check-not=" alias " --implicit-check-not=" ifunc "
; RUN: %linked %s %t.stock 3 max-depth=8 > /dev/null

; CHECK-LABEL: PART 0
; CHECK: @second_half = protected alias i32, getelementptr
; CHECK: @inner = internal alias void (), ptr @heavy
; CHECK: @outer = hidden alias void (), ptr @inner
; CHECK: @first_again = alias void (ptr), ptr @first
; CHECK: @chosen = ifunc void (), ptr @resolve
; CHECK: store volatile i32 1, ptr addrspace(1) @second_half

; A second name for a variable would pass for a second variable, so the part has only one.
; CHECK-LABEL: PART 1
; CHECK: @inner = internal alias void (), ptr @heavy.copy
; CHECK: @outer.copy = private alias void (), ptr @inner
; CHECK: call void @outer.copy()
; CHECK: store volatile ptr @outer, ptr %p
; CHECK: store volatile i32 2, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @pair, i64 1)
; CHECK: declare hidden void @outer() unnamed_addr

; CHECK-LABEL: PART 2
; CHECK: @third_again = weak alias void (ptr), ptr @third

; CHECK-LABEL: KERNELS
; CHECK-NEXT: first: lds=0 vgprs={{78|8.}}
; CHECK-NEXT: second: lds=0 vgprs={{78|8.}}

target triple = "amdgcn-amd-amdhsa"

@pair = protected addrspace(1) global [2 x i32] zeroinitializer

@second_half = protected alias i32, getelementptr (i32, ptr addrspace(1) @pair, i64 1)
@inner = internal alias void (), ptr @heavy
@outer = hidden alias void (), ptr @inner
@first_again = alias void (ptr), ptr @first
@third_again = weak alias void (ptr), ptr @third
@chosen = ifunc void (), ptr @resolve

define internal void @heavy() noinline norecurse {
  call void asm sideeffect "", "~{v77}"()
  ret void
}

define internal ptr @resolve() {
  ret ptr null
}

define amdgpu_kernel void @first(ptr %p) {
  call void @outer()
  store volatile i32 1, ptr addrspace(1) @second_half
  ret void
}

define amdgpu_kernel void @second(ptr %p) {
  call void @outer()
  store volatile ptr @outer, ptr %p
  store volatile i32 2, ptr addrspace(1) @second_half
  ret void
}

define amdgpu_kernel void @third(ptr %p) {
  store volatile i32 3, ptr %p
  store volatile i32 3, ptr %p
  store volatile i32 3, ptr %p
  store volatile i32 3, ptr %p
  store volatile i32 3, ptr %p
  ret void
}
