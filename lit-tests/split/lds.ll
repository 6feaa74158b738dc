; Each kernel has the LDS of the unsplit build, whoever lowers it and when. Lowered apart from the other
; kernels, @a's functions would get a different module struct.
; RUN: %linked %s %t. 4 | FileCheck %s --check-prefixes=CHECK,WHOLE
; RUN: %opt -passes=amdgpu-lower-module-lds %s -o %t.packed.bc
; RUN: %linked %t.packed.bc %t.packed 4 | FileCheck %s
; RUN: opt -passes=amdgpu-lower-module-lds %s -o %t.stock.bc
; RUN: %linked %t.stock.bc %t.stock 4 | FileCheck %s

; WHOLE: @llvm.amdgcn.a.dynlds = external addrspace(3) global [0 x i8], {{.*}} !absolute_symbol
; CHECK: amdgpu_kernel void @a(
; CHECK: PART 1
; WHOLE-NOT: kernel.a.lds
; CHECK: amdgpu_kernel void @b(
; CHECK: PART 2
; CHECK: amdgpu_kernel void @c(
; CHECK: PART 3
; CHECK: amdgpu_kernel void @d(

; The back end inlines before it lowers.
; RUN: sed 's/@use_rare() noinline/@use_rare() alwaysinline/; s/@use_common() noinline/@use_common() alwaysinline/' %s > %t.inlined.ll
; RUN: %linked %t.inlined.ll %t.inlined 4 | FileCheck %s
; RUN: %linked %t.inlined.ll %t.inlined-stock 4 max-depth=8 > /dev/null

; The kernel for constructors does not exist yet, so all LDS is left to the back end, in one part.
; RUN: sed 's/^;ctor //' %s > %t.ctor.ll
; RUN: %linked %t.ctor.ll %t.ctor 4 manifest=%t.json | FileCheck %s --check-prefix=CTOR
; RUN: grep '"reason": "lds"' %t.json
; CTOR: @common = internal addrspace(3) global
; CTOR-COUNT-4: amdgpu_kernel
; CTOR: PART 1
; CTOR: amdgcn.device.init: lds={{[1-9]}}

target triple = "amdgcn-amd-amdhsa"

@common = internal addrspace(3) global [3 x i8] poison
@rare = internal addrspace(3) global [100 x i8] poison, align 64
@own = linkonce_odr addrspace(3) global [5 x i8] poison
@dynamic = external addrspace(3) global [0 x i8], align 8
;ctor @llvm.global_ctors = appending addrspace(1) global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @use_common, ptr null }]

define internal void @use_common() noinline {
  store volatile i8 1, ptr addrspace(3) @common
  ret void
}

define internal void @use_rare() noinline {
  store volatile i8 1, ptr addrspace(3) @rare
  ret void
}

define internal void @use_dynamic() noinline {
  store volatile i8 1, ptr addrspace(3) @dynamic
  ret void
}

define amdgpu_kernel void @a() {
  call void @use_common()
  call void @use_rare()
  call void @use_dynamic()
  ret void
}

define amdgpu_kernel void @b() {
  call void @use_common()
  call void @use_rare()
  store volatile i8 1, ptr addrspace(3) @own
  ret void
}

define amdgpu_kernel void @c(ptr %p) {
  call void @use_common()
  store volatile i8 1, ptr addrspace(3) @own
  store volatile <64 x i32> zeroinitializer, ptr %p
  %x = load volatile i32, ptr %p
  %y = load volatile i32, ptr %p
  %z = load volatile i32, ptr %p
  %v = load volatile i32, ptr %p
  %w = load volatile i32, ptr %p
  %u = load volatile i32, ptr %p
  %t = load volatile i32, ptr %p
  ret void
}

define amdgpu_kernel void @d(ptr %p) {
  call void @use_common()
  store volatile i8 1, ptr addrspace(3) @rare
  %x = load volatile i32, ptr %p
  %y = load volatile i32, ptr %p
  %z = load volatile i32, ptr %p
  %v = load volatile i32, ptr %p
  %w = load volatile i32, ptr %p
  %u = load volatile i32, ptr %p
  %t = load volatile i32, ptr %p
  ret void
}
