; Registers that the hardware fills count even if no instruction reads them, and so do kernels that
; only the back end makes.
; RUN: %opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes='amdgpu-resource-usage<json=%t.json>' -pass-remarks-analysis=amdgpu -disable-output %s
; RUN: %assert %t.json %s
; ASSERT: [k.name for k in report.kernels] == ["amdgcn.device.init", "preloaded", "spir"]
; ASSERT: preloaded.needed.sgprs >= max(preloaded.declared.sgprs, 12)
; ASSERT: spir.needed == spir.declared and spir.needed.vgprs == 10

; LLVM 19 forgets the preloaded ones.
; RUN: %opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes='amdgpu-resource-usage<annotate;json=%t.json>' -disable-output %s
; RUN: %assert %t.json %s REPAIRED
; REPAIRED: preloaded.needed == preloaded.declared

@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @set_up, ptr null }]

define internal void @set_up() {
  ret void
}
define amdgpu_kernel void @preloaded(i64 inreg %a, i64 inreg %b, i64 inreg %c) {
  ret void
}
define spir_kernel void @spir() {
  call void asm sideeffect "", "~{v9}"()
  ret void
}
