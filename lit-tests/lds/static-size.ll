; In a function, groupstaticsize is the running kernel's, or there is a warning.
; RUN: %lower -S %s 2> %t.err | FileCheck %s
; RUN: FileCheck %s --check-prefix=WARNING --input-file=%t.err --implicit-check-not=warning
; RUN: %lower %s 2> /dev/null | llc -mcpu=gfx90a | FileCheck %s --check-prefix=CODE
target triple = "amdgcn-amd-amdhsa"

@small = internal addrspace(3) global [4 x i32] poison
@large = internal addrspace(3) global [100 x i32] poison

; CHECK-DAG: @llvm.amdgcn.a.dynlds = {{.*}} !absolute_symbol [[A:![0-9]+]]
; CHECK-DAG: @llvm.amdgcn.b.dynlds = {{.*}} !absolute_symbol [[B:![0-9]+]]
; CHECK-LABEL: @size(
; CHECK: @llvm.amdgcn.dynlds.offset.table
; CHECK: [[SIZE:%.*]] = ptrtoint
; CHECK: ret i32 [[SIZE]]
; CHECK-DAG: [[A]] = !{i32 16, i32 17}
; CHECK-DAG: [[B]] = !{i32 400, i32 401}
; CODE: llvm.amdgcn.dynlds.offset.table:
; CODE-NEXT: .long 16
; CODE-NEXT: .long 400
define internal i32 @size() noinline {
  %bytes = call i32 @llvm.amdgcn.groupstaticsize()
  ret i32 %bytes
}

; WARNING: warning: {{.*}}__builtin_amdgcn_groupstaticsize() gives 0 in @exported, because no kernel of this module calls
define i32 @exported() {
  %bytes = call i32 @llvm.amdgcn.groupstaticsize()
  ret i32 %bytes
}

define amdgpu_kernel void @a() {
  %bytes = call i32 @size()
  store volatile i32 %bytes, ptr addrspace(3) @small
  ret void
}

define amdgpu_kernel void @b() {
  %bytes = call i32 @size()
  store volatile i32 %bytes, ptr addrspace(3) @large
  ret void
}
