; The formats are listed once, and each kernel that may print is in that part, where it gets the buffer.
; RUN: %linked %s %t. 4 | FileCheck %s --implicit-check-not=llvm.printf.fmts
; RUN: llvm-readelf --notes %t.0.split.co | FileCheck %s --check-prefix=NOTES --implicit-check-not=amdhsa.printf

; CHECK-LABEL: PART 0
; CHECK: define amdgpu_kernel void @calls_printf(
; CHECK: define amdgpu_kernel void @calls_printf_too(
; CHECK: define amdgpu_kernel void @reads_buffer(
; CHECK: !llvm.printf.fmts =
; CHECK-LABEL: PART 1
; CHECK: define amdgpu_kernel void @reads_group_size(
; CHECK-LABEL: KERNELS
; CHECK-NEXT: calls_printf: {{.*}} printf=1
; CHECK-NEXT: calls_printf_too: {{.*}} printf=1
; CHECK-NEXT: reads_buffer: {{.*}} printf=1

; NOTES: amdhsa.printf:
; NOTES-NEXT: '1:0:early'
; NOTES-NEXT: '2:1:4:%d'
; NOTES-NEXT: '3:1:4:%d'

target triple = "amdgcn-amd-amdhsa"

@format = private unnamed_addr addrspace(4) constant [3 x i8] c"%d\00"

declare i32 @printf(ptr addrspace(4), ...)
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()

define amdgpu_kernel void @calls_printf() {
  %r = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 1)
  ret void
}

define amdgpu_kernel void @calls_printf_too() {
  %r = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 2)
  ret void
}

define amdgpu_kernel void @reads_buffer() {
  %arguments = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %field = getelementptr i64, ptr addrspace(4) %arguments, i64 9
  %buffer = load ptr addrspace(1), ptr addrspace(4) %field
  store i32 1, ptr addrspace(1) %buffer
  ret void
}

define amdgpu_kernel void @reads_group_size(ptr %p) {
  %arguments = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %field = getelementptr i8, ptr addrspace(4) %arguments, i64 12
  %size = load i16, ptr addrspace(4) %field
  store i16 %size, ptr %p
  ret void
}

!llvm.printf.fmts = !{!0}
!0 = !{!"1:0:early"}
