; llc replaces a function with null if its processor lacks its features, so its users stay beside it.
; RUN: %linked %s %t. 4 manifest=%t.json | FileCheck %s --implicit-check-not=.split. --implicit-check-not="define {{.*}}@newer"
; RUN: FileCheck %s --check-prefix=TIES < %t.json

; CHECK: define internal void @newer()
; CHECK-NOT: PART
; CHECK: @calls(
; CHECK-NOT: PART
; CHECK: @stores(
; CHECK: PART
; CHECK: define {{.*}} @supported()
; CHECK: PART
; CHECK: define {{.*}} @supported()

; TIES: "symbol": "newer",
; TIES-NEXT: "reason": "target-features"

target triple = "amdgcn-amd-amdhsa"

define internal void @newer() noinline "target-features"="+gfx11-insts" {
  ret void
}

define internal void @supported() noinline "target-features"="+dpp,+gfx9-insts" {
  ret void
}

define amdgpu_kernel void @calls(ptr %p) {
  call void @newer()
  store volatile i32 0, ptr %p
  ret void
}

define amdgpu_kernel void @stores(ptr %p) {
  store volatile ptr @newer, ptr %p
  store volatile i32 0, ptr %p
  ret void
}

define amdgpu_kernel void @one(ptr %p) {
  call void @supported()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  call void @supported()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}
