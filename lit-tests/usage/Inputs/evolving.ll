; The tests of baselines rewrite the capitals. report-v1.json is the report of the first version.
source_filename = "evolving.ll"

@tile = internal addrspace(3) global [1024 x i8] poison, align 16

define void @worst() noinline norecurse {
  call void asm sideeffect "", "~{v40},~{v41},~{v42}"()
  ret void
}
define void @helper() noinline norecurse {
  call void asm sideeffect "", "~{vHELPER}"()
  store volatile i8 0, ptr addrspace(3) @tile
  ret void
}
define amdgpu_kernel void @calling() {
  call void @worst()
  call void @helper()
  ret void
}
define amdgpu_kernel void @NAME() {
  call void asm sideeffect "", "~{vALONE}"()
  ret void
}
