; An unknown call may reach a function whose address only assembly, the linker or the loader hands out.
; RUN: split-file %s %t
; RUN: %linked %t/assembly.ll %t/assembly 2 | FileCheck %s
; RUN: %linked %t/used.ll %t/used 2 | FileCheck %s
; RUN: %linked %t/linkonce.ll %t/linkonce 2 | FileCheck %s

; CHECK-LABEL: PART 1
; CHECK: define amdgpu_kernel
; CHECK-LABEL: KERNELS
; CHECK-NEXT: one: lds=0 vgprs=9{{[1-9]}}
; CHECK-NEXT: two: lds=0 vgprs=9{{[1-9]}}

;--- assembly.ll
target triple = "amdgcn-amd-amdhsa"

module asm ".data"
module asm ".quad wide"
module asm ".text"

@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr @wide], section "llvm.metadata"

define internal void @wide() noinline {
  call void asm sideeffect "", "~{v90}"()
  ret void
}

define amdgpu_kernel void @one(ptr %p) {
  call void %p()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  call void %p()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

;--- used.ll
target triple = "amdgcn-amd-amdhsa"

@llvm.used = appending addrspace(1) global [1 x ptr] [ptr @wide], section "llvm.metadata"

define internal void @wide() noinline {
  call void asm sideeffect "", "~{v90}"()
  ret void
}

define amdgpu_kernel void @one(ptr %p) {
  call void %p()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  call void %p()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

;--- linkonce.ll
target triple = "amdgcn-amd-amdhsa"

define linkonce_odr protected void @wide() noinline {
  call void asm sideeffect "", "~{v90}"()
  ret void
}

define amdgpu_kernel void @one(ptr %p) {
  call void %p()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  call void %p()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}
