; A variable at address 0 is `null` to a function, and passing that as `nonnull` would let the optimizer drop the call.
; RUN: %opt -passes='amdgpu-lower-module-lds,function(instcombine,simplifycfg)' -S %s | FileCheck %s --implicit-check-not=unreachable
target triple = "amdgcn-amd-amdhsa"

@common = internal addrspace(3) global i32 poison
@first = internal addrspace(3) global [64 x i32] poison
@second = internal addrspace(3) global [64 x i32] poison

define internal void @set(ptr addrspace(3) nonnull noundef %where) noinline {
  store i32 1, ptr addrspace(3) %where
  ret void
}

; CHECK-LABEL: @passes(
; CHECK-NEXT: call void @set(ptr addrspace(3) noundef null)
define internal void @passes() noinline {
  call void @set(ptr addrspace(3) nonnull noundef @common)
  ret void
}

define internal void @uses_first() noinline {
  store i32 1, ptr addrspace(3) @first
  ret void
}

define internal void @uses_second() noinline {
  store i32 1, ptr addrspace(3) @second
  ret void
}

define amdgpu_kernel void @a() {
  call void @passes()
  ret void
}

define amdgpu_kernel void @b() {
  call void @passes()
  ret void
}

define amdgpu_kernel void @c() {
  call void @uses_first()
  ret void
}

define amdgpu_kernel void @d() {
  call void @uses_first()
  call void @uses_second()
  ret void
}

define amdgpu_kernel void @e() {
  call void @uses_second()
  ret void
}
