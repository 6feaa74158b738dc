; Scopes go only on instructions whose memory is all accounted for.
; RUN: %lower -S %s | FileCheck %s
; RUN: %opt -passes='amdgpu-lower-module-lds<strategy=table>' -S %s | FileCheck %s
; RUN: %opt -passes='amdgpu-lower-module-lds,function(gvn)' -S %s | FileCheck %s --check-prefix=GVN
target triple = "amdgcn-amd-amdhsa"

@left = internal addrspace(3) global [8 x i32] poison
@right = internal addrspace(3) global [8 x i32] poison
@third = internal addrspace(3) global [8 x i32] poison

; GVN-LABEL: @apart(
; GVN: store i32 11, ptr addrspace(1) %out
define amdgpu_kernel void @apart(ptr addrspace(1) %out, i32 %i) {
  %any = getelementptr i32, ptr addrspace(3) @right, i32 %i
  store i32 11, ptr addrspace(3) @left
  store i32 12, ptr addrspace(3) %any
  %kept = load i32, ptr addrspace(3) @left
  store i32 %kept, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @copies(
; CHECK: @llvm.memcpy.p3.p3{{.*}} i32 8, i1 false), !alias.scope [[TWO:![0-9]+]], !noalias [[ONE:![0-9]+]]
; CHECK: @llvm.memcpy.p3.p3{{.*}} i32 12, i1 false){{$}}
; CHECK: @llvm.memcpy.p1.p3{{.*}} i32 16, i1 false){{$}}
; CHECK: @llvm.memset{{.*}}, !alias.scope [[ONE]], !noalias [[TWO]]
; CHECK: @llvm.amdgcn.global.load.lds({{.*}}, !alias.scope [[ONE]], !noalias [[TWO]]
define amdgpu_kernel void @copies(ptr addrspace(1) %out, i1 %c) {
  call void @llvm.memcpy.p3.p3.i32(ptr addrspace(3) @left, ptr addrspace(3) @right, i32 8, i1 false)
  %either = select i1 %c, ptr addrspace(3) @left, ptr addrspace(3) @third
  call void @llvm.memcpy.p3.p3.i32(ptr addrspace(3) %either, ptr addrspace(3) @right, i32 12, i1 false)
  call void @llvm.memcpy.p1.p3.i32(ptr addrspace(1) %out, ptr addrspace(3) @right, i32 16, i1 false)
  call void @llvm.memset.p3.i32(ptr addrspace(3) @third, i8 0, i32 20, i1 false)
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %out, ptr addrspace(3) @third, i32 4, i32 0, i32 0)
  ret void
}

define internal void @also_writes_right(ptr addrspace(3) %unused) noinline {
  store i32 2, ptr addrspace(3) @right
  ret void
}

; A pointer that is only passed or stored says nothing of what the instruction touches.
; CHECK-LABEL: @hands_over(
; CHECK: call void @also_writes_right({{[^!]*$}}
; CHECK: store ptr addrspace(3) {{[^!]*$}}
; GVN-LABEL: @hands_over(
; GVN: store i32 %now, ptr addrspace(1) %out
define amdgpu_kernel void @hands_over(ptr addrspace(1) %out, ptr addrspace(3) %anywhere) {
  store i32 1, ptr addrspace(3) @right
  call void @also_writes_right(ptr addrspace(3) @left)
  %now = load i32, ptr addrspace(3) @right
  store i32 %now, ptr addrspace(1) %out
  store ptr addrspace(3) @left, ptr addrspace(3) %anywhere
  ret void
}

; CHECK-LABEL: @already_scoped(
; CHECK: store i32 1, {{.*}} !alias.scope [[INSIDE:![0-9]+]], !noalias [[OUTSIDE:![0-9]+]]
define amdgpu_kernel void @already_scoped() {
  store i32 1, ptr addrspace(3) @left, !alias.scope !{!1}, !noalias !{!2}
  store i32 2, ptr addrspace(3) @right
  ret void
}

; CHECK-DAG: [[TWO]] = !{!{{[0-9]+}}, !{{[0-9]+}}}
; CHECK-DAG: [[INSIDE]] = !{[[MINE:![0-9]+]], !{{[0-9]+}}}
; CHECK-DAG: [[MINE]] = distinct {{.*}}"mine"
; CHECK-DAG: [[OUTSIDE]] = !{[[YOURS:![0-9]+]], !{{[0-9]+}}}
; CHECK-DAG: [[YOURS]] = distinct {{.*}}"yours"
!0 = distinct !{!0}
!1 = distinct !{!1, !0, !"mine"}
!2 = distinct !{!2, !0, !"yours"}
