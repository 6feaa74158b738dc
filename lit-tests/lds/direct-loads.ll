; The read of what a direct load put into LDS waits for it, wherever either pointer comes from.
; RUN: %lower %s -o %t.bc
; LLVM 19 crashes on these kernels for gfx9, and waits before every read.
; RUN: llc -mcpu=gfx1030 %t.bc -o - | FileCheck %s
; RUN: %if llvm-22+ %{ llc -mcpu=gfx90a %t.bc -o - | FileCheck %s --check-prefixes=CHECK,APART %}
; RUN: %lower -S < %t.bc > %t.twice
; RUN: opt -S < %t.bc | diff - %t.twice
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [256 x i32] poison
@other = internal addrspace(3) global [256 x i32] poison
@dynamic = external addrspace(3) global [0 x i32]

; CHECK-LABEL: {{^}}lone_variable:
; CHECK: global_load_dword
; CHECK: s_waitcnt vmcnt(0)
; CHECK: ds_read
define amdgpu_kernel void @lone_variable(ptr addrspace(1) %memory, i32 %i) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %memory, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  %x = load i32, ptr addrspace(3) %at
  store i32 %x, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: {{^}}chosen_variable:
; CHECK: global_load_dword
; CHECK: s_waitcnt vmcnt(0)
; CHECK: ds_read
define amdgpu_kernel void @chosen_variable(ptr addrspace(1) %memory, i32 %i, i1 %c) {
  %either = select i1 %c, ptr addrspace(3) @tile, ptr addrspace(3) @other
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %memory, ptr addrspace(3) %either, i32 4, i32 0, i32 0)
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  %x = load i32, ptr addrspace(3) %at
  store i32 %x, ptr addrspace(1) %memory
  ret void
}

; Lane 5 writes these bytes, though they lie beyond the four that the call names.
; CHECK-LABEL: {{^}}constant_offset:
; CHECK: global_load_dword
; CHECK: s_waitcnt vmcnt(0)
; CHECK: ds_read
define amdgpu_kernel void @constant_offset(ptr addrspace(1) %memory) {
  store volatile i32 0, ptr addrspace(3) @other
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %memory, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
  %x = load i32, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @tile, i32 5)
  store i32 %x, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: {{^}}second_load:
; CHECK-COUNT-2: global_load_dword
; CHECK: s_waitcnt vmcnt(0)
; CHECK: ds_read
define amdgpu_kernel void @second_load(ptr addrspace(1) %memory) {
  store volatile i32 0, ptr addrspace(3) @other
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %memory, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
  %half = getelementptr i32, ptr addrspace(3) @tile, i32 128
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %memory, ptr addrspace(3) %half, i32 4, i32 0, i32 0)
  %x = load i32, ptr addrspace(3) %half
  store i32 %x, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: {{^}}dynamic_lds:
; CHECK: global_load_dword
; CHECK: s_waitcnt vmcnt(0)
; CHECK: ds_read
define amdgpu_kernel void @dynamic_lds(ptr addrspace(1) %memory, i32 %i) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %memory, ptr addrspace(3) @dynamic, i32 4, i32 0, i32 0)
  %at = getelementptr i32, ptr addrspace(3) @dynamic, i32 %i
  %x = load i32, ptr addrspace(3) %at
  store i32 %x, ptr addrspace(1) %memory
  ret void
}

; CHECK-LABEL: {{^}}parameter:
; CHECK: global_load_dword
; CHECK: s_waitcnt vmcnt(0)
; CHECK: ds_read
define i32 @parameter(ptr addrspace(1) %memory, ptr addrspace(3) inreg %to, ptr addrspace(3) %from) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %memory, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
  %x = load i32, ptr addrspace(3) %from, !alias.scope !{!1}
  ret i32 %x
}

; The read of another variable need not wait, which is what double buffering is for.
; CHECK-LABEL: {{^}}other_buffer:
; CHECK: global_load_dword
; APART-NOT: vmcnt
; CHECK: ds_read
define amdgpu_kernel void @other_buffer(ptr addrspace(1) %memory, i32 %i) {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %memory, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %at = getelementptr i32, ptr addrspace(3) @other, i32 %i
  %x = load i32, ptr addrspace(3) %at
  store i32 %x, ptr addrspace(1) %memory
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
