; The kernels that the back end makes for constructors and destructors cover their registers, and an
; entry keeps the variable that it is keyed on, without which the back end would drop it.
; RUN: %linked %s %t. 4 | FileCheck %s --implicit-check-not=@llvm.global_
; RUN: %linked %s %t.stock 4 max-depth=8 | FileCheck %s --check-prefix=FIGURES
; RUN: %linked %s %t.local 4 no-externalize-address-taken | FileCheck %s --check-prefix=FIGURES
; RUN: llvm-readelf -S %t.0.split.co | FileCheck %s --check-prefix=ARRAYS
; RUN: llvm-readelf -S %t.stock0.split.co | FileCheck %s --check-prefix=ARRAYS

; CHECK: @object = protected addrspace(1) global
; CHECK-NEXT: @llvm.global_ctors
; CHECK: @llvm.global_dtors
; FIGURES: amdgcn.device.fini: lds=0 vgprs={{89|9.|11.}}
; FIGURES: amdgcn.device.init: lds=0 vgprs=11{{[1-9]}}
; ARRAYS: INIT_ARRAY {{[0-9a-f]+ [0-9a-f]+}} 000010

target triple = "amdgcn-amd-amdhsa"

@object = protected addrspace(1) global i32 0
@llvm.global_ctors = appending addrspace(1) global [2 x { i32, ptr, ptr addrspace(1) }] [
  { i32, ptr, ptr addrspace(1) } { i32 1, ptr @light, ptr addrspace(1) @object },
  { i32, ptr, ptr addrspace(1) } { i32 2, ptr @construct, ptr addrspace(1) null }]
@llvm.global_dtors = appending addrspace(1) global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @destroy, ptr null }]

define internal void @heavy() noinline norecurse {
  call void asm sideeffect "", "~{v110}"()
  ret void
}

define internal void @light() {
  ret void
}

define internal void @construct() {
  call void @heavy()
  ret void
}

define internal void @destroy() {
  call void asm sideeffect "", "~{v88}"()
  ret void
}

define amdgpu_kernel void @reads_object() {
  %v = load volatile i32, ptr addrspace(1) @object
  store volatile i32 %v, ptr addrspace(1) @object
  store volatile i32 %v, ptr addrspace(1) @object
  ret void
}
