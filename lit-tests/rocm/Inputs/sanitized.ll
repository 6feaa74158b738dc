target triple = "amdgcn-amd-amdhsa"

@cells = internal addrspace(3) global [8 x i64] poison

define amdgpu_kernel void @swap(ptr addrspace(1) %old, i32 %index) sanitize_address {
  %cell = getelementptr i64, ptr addrspace(3) @cells, i32 %index
  %value = load volatile i64, ptr addrspace(3) %cell
  store volatile i64 0, ptr addrspace(3) @cells
  store i64 %value, ptr addrspace(1) %old
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 4, !"nosanitize_address", i32 1}
