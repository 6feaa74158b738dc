; RUN: %usage -passes='amdgpu-lower-module-lds<overlay>,amdgpu-resource-usage<json=%t.json>,print<amdgpu-resource-usage>' \
; RUN:   -disable-output %s 2>&1 | FileCheck %s
; RUN: %assert %t.json %s
; ASSERT: phases.declared.lds_bytes == phases.lds.mapped_bytes == 16384 + 4096 and kinds(phases) == []
; ASSERT: {v.name: [phases.lds.variables[i].name for i in v.shares_with] for v in phases.lds.variables} == {"early": ["late"], "late": ["early"], "throughout": []}
; ASSERT: any("throughout" in note for note in phases.lds.overlay_notes)
; CHECK-DAG: LDS 16384 B at {{[0-9]+}} (overlaid): @early
; CHECK-DAG: LDS 8192 B at {{[0-9]+}} (overlaid): @late

@early = internal addrspace(3) global [4096 x i32] poison, align 16
@late = internal addrspace(3) global [2048 x i32] poison, align 16
@throughout = internal addrspace(3) global [1024 x i32] poison, align 16

define amdgpu_kernel void @phases(i32 %i) {
  %kept = getelementptr inbounds i32, ptr addrspace(3) @throughout, i32 %i
  %first = getelementptr inbounds i32, ptr addrspace(3) @early, i32 %i
  %second = getelementptr inbounds i32, ptr addrspace(3) @late, i32 %i
  store i32 1, ptr addrspace(3) %kept
  store i32 2, ptr addrspace(3) %first
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %value = load i32, ptr addrspace(3) %kept
  store i32 %value, ptr addrspace(3) %second
  ret void
}
