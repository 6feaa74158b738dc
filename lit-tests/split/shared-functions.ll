; Final and ODR functions tie nothing together. Each part gets a private copy, which is compiled as the
; original is, so every kernel keeps its figures.
; RUN: %linked %s %t. 3 | FileCheck %s --implicit-check-not=define --implicit-check-not=declare

; CHECK-LABEL: PART 0
; CHECK: define linkonce_odr hidden void @inline() #{{[0-9]+}} comdat
; CHECK: define void @exported()
; CHECK: define internal void @static()
; CHECK: define amdgpu_kernel void @plain(

; CHECK-LABEL: PART 1
; CHECK: @llvm.compiler.used = {{.*}} [ptr @inline, ptr @exported]
; CHECK: define internal void @inline() [[INEXACT:#[0-9]+]] {
; CHECK: define internal void @exported()
; CHECK: define internal void @static()
; CHECK: define weak_odr amdgpu_kernel void @template(
; CHECK: attributes [[INEXACT]] = { nobuiltin noinline norecurse

; CHECK-LABEL: PART 2
; CHECK: define internal void @inline()
; CHECK: define internal void @exported()
; CHECK: define internal void @static()
; CHECK: define internal amdgpu_kernel void @local(

; CHECK-LABEL: KERNELS
; CHECK-NEXT: local: {{.*}} as unsplit
; CHECK-NEXT: plain: {{.*}} as unsplit
; CHECK-NEXT: template: {{.*}} as unsplit

target triple = "amdgcn-amd-amdhsa"

$inline = comdat any

define linkonce_odr hidden void @inline() noinline norecurse comdat {
  call void asm sideeffect "", "~{v3}"()
  ret void
}

define void @exported() noinline norecurse {
  call void asm sideeffect "", "~{v4}"()
  ret void
}

define internal void @static() noinline norecurse {
  call void @inline()
  call void @exported()
  ret void
}

; Each keeps values in registers across its call, and where depends on what is known of the callee.
define amdgpu_kernel void @plain(ptr %p) {
  %v = load volatile <8 x i32>, ptr %p
  call void @static()
  store volatile <8 x i32> %v, ptr %p
  ret void
}

define weak_odr amdgpu_kernel void @template(ptr %p) {
  %v = load volatile <8 x i32>, ptr %p
  call void @static()
  store volatile <8 x i32> %v, ptr %p
  ret void
}

define internal amdgpu_kernel void @local(ptr %p) {
  %v = load volatile <8 x i32>, ptr %p
  call void @static()
  store volatile <8 x i32> %v, ptr %p
  ret void
}

@launch = protected addrspace(1) global ptr @local
