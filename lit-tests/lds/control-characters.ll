; A name cannot steer the terminal through a remark or an error.
; RUN: %lower -pass-remarks=amdgpu-lower -disable-output %s 2> %t.remarks
; RUN: FileCheck %s --input-file=%t.remarks
; RUN: not %lower -mcpu=gfx600 -disable-output %s 2> %t.error
; RUN: FileCheck %s --input-file=%t.error
; RUN: cat %t.remarks %t.error | not grep -P '[\x07\x1b]'
; CHECK: k{{\\u\{1b\}|\\1B}}[2J
; CHECK: v{{\\u\{7\}|\\07}}
target triple = "amdgcn-amd-amdhsa"

@"v\07" = internal addrspace(3) global [40000 x i8] poison

define amdgpu_kernel void @"k\1B[2J"() {
  store i8 1, ptr addrspace(3) @"v\07"
  ret void
}
