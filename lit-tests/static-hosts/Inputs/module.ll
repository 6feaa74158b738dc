; Something for each pass: shared, dynamic and phased LDS, a constant expression, and two kernels.
source_filename = "module.hip"
target triple = "amdgcn-amd-amdhsa"

@common = internal addrspace(3) global [64 x i32] poison
@early = internal addrspace(3) global [256 x i32] poison
@late = internal addrspace(3) global [256 x i32] poison
@dynamic = external addrspace(3) global [0 x i32]

define internal void @helper(i32 %i) noinline {
  store volatile i32 %i, ptr addrspacecast (ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @common, i32 3) to ptr)
  store volatile i32 %i, ptr addrspace(3) @dynamic
  ret void
}

define amdgpu_kernel void @phases(ptr addrspace(1) %out, i32 %i) {
  %me = call i32 @llvm.amdgcn.workitem.id.x()
  %to.early = getelementptr i32, ptr addrspace(3) @early, i32 %me
  %from.early = getelementptr i32, ptr addrspace(3) @early, i32 %i
  %to.late = getelementptr i32, ptr addrspace(3) @late, i32 %me
  %from.late = getelementptr i32, ptr addrspace(3) @late, i32 %i
  store i32 %me, ptr addrspace(3) %to.early
  %first = load i32, ptr addrspace(3) %from.early
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  store i32 %first, ptr addrspace(3) %to.late
  %second = load i32, ptr addrspace(3) %from.late
  store i32 %second, ptr addrspace(1) %out
  call void @helper(i32 %second)
  ret void
}

define amdgpu_kernel void @other(i32 %i) {
  call void @helper(i32 %i)
  ret void
}
