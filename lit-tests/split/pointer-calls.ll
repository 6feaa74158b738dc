; A pointer call ties nothing together. The kernel's part gets copies of what the call can reach, which
; never run but set its register figures. Addresses are always those of the originals.
; RUN: %linked %s %t. 4 | FileCheck %s --implicit-check-not=define

; CHECK-LABEL: PART 0
; CHECK: @slot = {{.*}} [ptr @taken, ptr @weak]
; CHECK: @taken.split.[[HASH:[0-9a-f]+]] = hidden alias void (), ptr @taken
; CHECK: define internal void @below()
; CHECK: define internal void @taken()
; CHECK: define weak void @weak()
; CHECK: define void @exported()
; CHECK: define amdgpu_kernel void @unknown(

; Code outside the module may call back, by address or by name.
; CHECK-LABEL: PART 1
; CHECK: define internal void @below()
; CHECK: define internal void @taken.copy()
; CHECK: define internal void @weak.copy()
; CHECK: define internal void @exported()
; CHECK: define amdgpu_kernel void @outward(

; CHECK-LABEL: PART 2
; CHECK: define internal void @below()
; CHECK: declare hidden void @taken.split.[[HASH]]()
; CHECK: define internal void @taken.copy()
; CHECK: define amdgpu_kernel void @listed(
; CHECK: call void @taken.copy()
; CHECK: store volatile ptr @taken.split.[[HASH]], ptr %p
; CHECK: !{ptr @taken.split.[[HASH]]}

; CHECK-LABEL: PART 3
; CHECK: define linkonce_odr hidden void @unreachable()
; CHECK: define amdgpu_kernel void @direct(

; CHECK-LABEL: KERNELS
; CHECK-NEXT: direct: lds=0 vgprs=12{{[1-9]}} {{.*}} as unsplit
; CHECK-NEXT: listed: lds=0 vgprs=7{{[1-9]}}
; CHECK-NEXT: outward: lds=0 vgprs=9{{[1-9]}}
; CHECK-NEXT: unknown: lds=0 vgprs=9{{[1-9]}}

target triple = "amdgcn-amd-amdhsa"

@slot = protected addrspace(1) global [2 x ptr] [ptr @taken, ptr @weak]

define internal void @below() noinline norecurse {
  call void asm sideeffect "", "~{v70}"()
  ret void
}

define internal void @taken() noinline norecurse {
  call void @below()
  ret void
}

define weak void @weak() {
  call void asm sideeffect "", "~{v80}"()
  ret void
}

define void @exported() {
  call void asm sideeffect "", "~{v90}"()
  ret void
}

define linkonce_odr hidden void @unreachable() noinline norecurse {
  call void asm sideeffect "", "~{v120}"()
  ret void
}

declare void @elsewhere()

define amdgpu_kernel void @unknown(ptr %p) {
  call void %p()
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  ret void
}

define amdgpu_kernel void @outward(ptr %p) {
  call void @elsewhere()
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  ret void
}

define amdgpu_kernel void @listed(ptr %p) {
  call void %p(), !callees !{ptr @taken}
  call void @taken()
  store volatile ptr @taken, ptr %p
  store volatile i32 0, ptr %p
  ret void
}

define amdgpu_kernel void @direct(ptr %p) {
  call void @unreachable()
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  ret void
}
