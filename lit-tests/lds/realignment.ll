; A 12-byte struct at address 4. LLVM 19's back end would raise it to 16 and then reject its address.
; RUN: %opt -passes='amdgpu-lower-module-lds<strategy=module>' -mtriple=amdgcn-amd-amdhsa %s | llc -mcpu=gfx90a | FileCheck %s
; RUN: %opt -passes='amdgpu-lower-module-lds<strategy=module>' -mtriple=amdgcn-- %s | llc -mcpu=gfx90a | FileCheck %s
; CHECK-NOT: abs32
; CHECK: LDSByteSize: 16 bytes

@flag = internal addrspace(3) global i32 poison
@x = internal addrspace(3) global i32 poison
@y = internal addrspace(3) global i32 poison
@z = internal addrspace(3) global i32 poison

define internal void @raise() noinline {
  store volatile i32 1, ptr addrspace(3) @flag
  ret void
}

define amdgpu_kernel void @k() {
  call void @raise()
  store volatile i32 1, ptr addrspace(3) @x
  store volatile i32 1, ptr addrspace(3) @y
  store volatile i32 1, ptr addrspace(3) @z
  ret void
}
