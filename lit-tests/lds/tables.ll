; Each pair of the three variables shares a kernel, so one of them cannot be pinned for free. The
; same goes for a second, unrelated trio.
; RUN: %lower -S %s | FileCheck %s
; RUN: %lower -pass-remarks=amdgpu-lower-module-lds -pass-remarks-output=%t.yaml -disable-output %s 2>&1 | FileCheck %s --check-prefix=REMARK
; RUN: FileCheck %s --check-prefix=YAML --input-file=%t.yaml
target triple = "amdgcn-amd-amdhsa"

; Both trios share a column, and kernels with equal rows share an id.
; CHECK: @llvm.amdgcn.lds.offset.table = {{.*}} [2 x [1 x i32]]
; CHECK: [[ID:%.*]] = call i32 @llvm.amdgcn.lds.kernel.id()
; CHECK-NEXT: getelementptr {{.*}} @llvm.amdgcn.lds.offset.table, i32 0, i32 [[ID]], i32 0
; CHECK-NEXT: load i32
; CHECK-NEXT: [[FOUND:%.*]] = inttoptr
; CHECK-NEXT: store volatile i32 1, ptr addrspace(3) [[FOUND]], align 16
; CHECK-NEXT: store volatile i32 2, ptr addrspace(3) [[FOUND]], align 16
; CHECK: define internal void @bystander() [[KEEPS:#[0-9]+]]
; CHECK: attributes [[KEEPS]] = { noinline "amdgpu-no-lds-kernel-id" }

; REMARK: {{ac|bc|ab}}: 128 bytes of LDS; variables: 2, padding: 0, found by table look-up: 1
; REMARK: at {{0|64}}, 64 bytes, table look-up
; YAML: Name: KernelLayout
; YAML: - Bytes: '128'
; YAML: - Padding: '0'

@a = internal addrspace(3) global [16 x i32] poison
@b = internal addrspace(3) global [16 x i32] poison
@c = internal addrspace(3) global [16 x i32] poison
define internal void @use_a() #0 {
  store volatile i32 1, ptr addrspace(3) @a
  store volatile i32 2, ptr addrspace(3) @a
  call void @bystander()
  ret void
}
define internal void @use_b() #0 {
  store volatile i32 1, ptr addrspace(3) @b
  store volatile i32 2, ptr addrspace(3) @b
  call void @bystander()
  ret void
}
define internal void @use_c() #0 {
  store volatile i32 1, ptr addrspace(3) @c
  store volatile i32 2, ptr addrspace(3) @c
  call void @bystander()
  ret void
}
define amdgpu_kernel void @ab() #0 {
  call void @use_a()
  call void @use_b()
  ret void
}
define amdgpu_kernel void @ac() #0 {
  call void @use_a()
  call void @use_c()
  ret void
}
define amdgpu_kernel void @bc() #0 {
  call void @use_b()
  call void @use_c()
  ret void
}

@x = internal addrspace(3) global [16 x i32] poison
@y = internal addrspace(3) global [16 x i32] poison
@z = internal addrspace(3) global [16 x i32] poison
define internal void @use_x() #0 {
  store volatile i32 1, ptr addrspace(3) @x
  store volatile i32 2, ptr addrspace(3) @x
  call void @bystander()
  ret void
}
define internal void @use_y() #0 {
  store volatile i32 1, ptr addrspace(3) @y
  store volatile i32 2, ptr addrspace(3) @y
  call void @bystander()
  ret void
}
define internal void @use_z() #0 {
  store volatile i32 1, ptr addrspace(3) @z
  store volatile i32 2, ptr addrspace(3) @z
  call void @bystander()
  ret void
}
define amdgpu_kernel void @xy() #0 {
  call void @use_x()
  call void @use_y()
  ret void
}
define amdgpu_kernel void @xz() #0 {
  call void @use_x()
  call void @use_z()
  ret void
}
define amdgpu_kernel void @yz() #0 {
  call void @use_y()
  call void @use_z()
  ret void
}

define internal void @bystander() #0 {
  ret void
}

attributes #0 = { noinline "amdgpu-no-lds-kernel-id" }
