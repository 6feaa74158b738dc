; Each kernel gets what it can really reach, and the back end accepts that.
; RUN: %lower -pass-remarks=amdgpu-lower-module-lds %s -o %t.bc 2>&1 | FileCheck %s
; RUN: llc -mcpu=gfx90a < %t.bc 2>&1 | FileCheck %s --check-prefix=LLC --implicit-check-not=warning
target triple = "amdgcn-amd-amdhsa"

@a = internal addrspace(3) global [16 x i8] poison
@b = internal addrspace(3) global [32 x i8] poison
@c = internal addrspace(3) global [64 x i8] poison
@d = internal addrspace(3) global [128 x i8] poison

@other_name = internal alias void (), ptr @use_d
@fixed = internal addrspace(4) constant { i64, [2 x ptr] } { i64 0, [2 x ptr] [ptr @use_a, ptr null] }
@replaceable = weak addrspace(4) constant [1 x ptr] [ptr @use_a]
@mutable = internal addrspace(1) global [2 x ptr] [ptr @use_b, ptr @use_c]

define internal void @use_a() noinline {
  store volatile i8 0, ptr addrspace(3) @a
  ret void
}
define internal void @use_b() noinline {
  store volatile i8 0, ptr addrspace(3) @b
  ret void
}
define internal void @use_c(i16 %other_signature) noinline {
  store volatile i8 0, ptr addrspace(3) @c
  ret void
}
define internal void @use_d() noinline {
  store volatile i8 0, ptr addrspace(3) @d
  ret void
}
declare void @outside()
declare void @leaf() nocallback

; LLC: .amdhsa_kernel calls_nothing
; LLC-NEXT: group_segment_fixed_size 0
define amdgpu_kernel void @calls_nothing() {
  call void asm sideeffect "s_nop 1", ""()
  call void @leaf()
  call void @llvm.trap()
  unreachable
}

; CHECK-DAG: through_alias: {{.*}} variables: 1,
; CHECK-DAG: through_alias: d at
define amdgpu_kernel void @through_alias() {
  call void @other_name()
  ret void
}

; CHECK-DAG: through_table: {{.*}} variables: 1,
; CHECK-DAG: through_table: a at
define amdgpu_kernel void @through_table(i32 %i) {
  %slot = getelementptr { i64, [2 x ptr] }, ptr addrspace(4) @fixed, i32 0, i32 1, i32 %i
  %f = load ptr, ptr addrspace(4) %slot
  call void %f()
  ret void
}

; CHECK-DAG: through_phi: {{.*}} variables: 2,
; CHECK-DAG: through_phi: a at
; CHECK-DAG: through_phi: b at
define amdgpu_kernel void @through_phi(i1 %c, i1 %d) {
entry:
  br label %loop
loop:
  %f = phi ptr [ @use_a, %entry ], [ %next, %loop ]
  call void %f()
  %next = select i1 %c, ptr %f, ptr @use_b
  br i1 %d, label %loop, label %done
done:
  ret void
}

; CHECK-DAG: annotated: {{.*}} variables: 1,
; CHECK-DAG: annotated: b at
define amdgpu_kernel void @annotated(ptr %f) {
  call void %f(), !callees !{ptr @use_b}
  ret void
}

; CHECK-DAG: handed_to_assembly: {{.*}} variables: 1,
; CHECK-DAG: handed_to_assembly: b at
define amdgpu_kernel void @handed_to_assembly() {
  call void asm sideeffect "s_swappc_b64 s[30:31], $0", "s"(ptr @use_b)
  ret void
}

; Anything unknown reaches all escaped functions, whatever their signatures.
; CHECK-DAG: weak_table: {{.*}} variables: 3,
define amdgpu_kernel void @weak_table() {
  %f = load ptr, ptr addrspace(4) @replaceable
  call void %f()
  ret void
}

; CHECK-DAG: half_known: {{.*}} variables: 3,
define amdgpu_kernel void @half_known(i1 %c, ptr %given) {
  %f = select i1 %c, ptr @use_a, ptr %given
  call void %f()
  ret void
}

; CHECK-DAG: called_back: {{.*}} variables: 3,
define amdgpu_kernel void @called_back() {
  call void @outside()
  ret void
}
