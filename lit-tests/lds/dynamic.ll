; RUN: %lower -S %s | FileCheck %s
; RUN: %lower %s | llc -mcpu=gfx90a | FileCheck %s --check-prefix=LLC
target triple = "amdgcn-amd-amdhsa"

; Any object without bytes is dynamic. A constant gets its own bytes, ahead of dynamic LDS.
@launch = external addrspace(3) global [0 x i32], align 4
@inline = linkonce_odr addrspace(3) global [0 x double] poison, align 32
@empty = internal addrspace(3) global {} poison, align 1
@tag = internal addrspace(3) constant [5 x i8] poison, align 1
@hook = addrspace(1) global ptr @outer

; CHECK: @llvm.amdgcn.k.dynlds = external addrspace(3) global [0 x i8], align 32, !absolute_symbol [[AT:![0-9]+]]
; CHECK: @inline.dynamic = external addrspace(3) global [0 x double], align 32
; CHECK: @llvm.amdgcn.dynlds.offset.table = internal addrspace(4) constant [1 x i32]

; One look-up serves both variables, and both edges into the phi.
; CHECK: define internal void @inner(i1 %c) [[PLAIN:#[0-9]+]]
; CHECK: [[START:%.*]] = inttoptr
; CHECK: phi ptr addrspace(3) [ [[START]], %entry ], [ [[START]], %entry ]
; CHECK-NEXT: store volatile ptr addrspace(3) [[START]]
define internal void @inner(i1 %c) #0 {
entry:
  br i1 %c, label %next, label %next
next:
  %p = phi ptr addrspace(3) [ @launch, %entry ], [ @launch, %entry ]
  store volatile ptr addrspace(3) @empty, ptr addrspace(3) %p
  ret void
}

; The id gets through pointer calls, and through calls that claimed not to need it.
; CHECK: define internal void @outer() [[PLAIN]]
; CHECK-NEXT: call void @inner(i1 true){{$}}
define internal void @outer() #0 {
  call void @inner(i1 true) "amdgpu-no-lds-kernel-id"
  ret void
}

; CHECK: define amdgpu_kernel void @k(ptr %f) [[SIZED:#[0-9]+]] !llvm.amdgcn.lds.kernel.id
; The back end takes only an external object for dynamic LDS.
; CHECK: store volatile {{.*}}, ptr addrspace(3) @inline.dynamic
; CHECK-NEXT: call void %f(){{$}}
define amdgpu_kernel void @k(ptr %f) #0 {
  store volatile ptr addrspace(3) @tag, ptr addrspace(3) @inline
  call void %f() "amdgpu-no-lds-kernel-id"
  ret void
}

; CHECK: attributes [[PLAIN]] = { noinline }
; CHECK: attributes [[SIZED]] = { noinline "amdgpu-lds-size"="32,32" }
; CHECK: [[AT]] = !{i32 32, i32 33}
; LLC: .amdhsa_group_segment_fixed_size 32
attributes #0 = { noinline "amdgpu-no-lds-kernel-id" }
