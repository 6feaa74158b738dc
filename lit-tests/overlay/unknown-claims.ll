; Only metadata and attributes that are known to stay true come along onto shared bytes.
; RUN: %{overlay} -S %s | FileCheck %s
target triple = "amdgcn-amd-amdhsa"

@early = internal addrspace(3) global [256 x i32] poison
@late = internal addrspace(3) global [256 x i32] poison

; CHECK-DAG: @llvm.amdgcn.kernel.metadata.lds = internal addrspace(3) global [1024 x i8]
; CHECK-DAG: @llvm.amdgcn.kernel.attribute.lds = internal addrspace(3) global [2048 x i8]

define internal void @sync() {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

; CHECK-LABEL: @metadata(
; CHECK-NEXT: load i32, {{.*}}, align 16, !nontemporal !{{[0-9]+$}}
; CHECK: load i32, {{.*}}, align 16{{$}}
define amdgpu_kernel void @metadata() {
  %x = load i32, ptr addrspace(3) @early, !invariant.group !{}, !nontemporal !{i32 1}
  call void @sync()
  %y = load i32, ptr addrspace(3) @late, !invariant.group !{}, !not.invented.yet !{}
  ret void
}

define internal noalias ptr addrspace(3) @fresh() {
  ret ptr addrspace(3) @early
}

define amdgpu_kernel void @attribute() {
  %pointer = call ptr addrspace(3) @fresh()
  store i32 1, ptr addrspace(3) %pointer
  call void @sync()
  store i32 2, ptr addrspace(3) @late
  ret void
}
