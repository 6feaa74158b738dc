; Variables on the same bytes go through one global, and nothing says that they cannot alias.
; RUN: %{overlay} -S %s | FileCheck %s
; RUN: not %opt -passes='amdgpu-lower-module-lds<overlay;strategy=table>' -S %s 2>&1 | FileCheck %s --check-prefix=CLASH
; CLASH: 'overlay' needs strategy=packed
target triple = "amdgcn-amd-amdhsa"

@early = internal addrspace(3) global [64 x i32] poison
@late = internal addrspace(3) global [64 x float] poison
@always = internal addrspace(3) global i32 poison

; CHECK: @llvm.amdgcn.kernel.k.lds = internal addrspace(3) global [260 x i8]
; CHECK: store i32 1, ptr addrspace(3) @llvm.amdgcn.kernel.k.lds, align 16, !alias.scope [[BOTH:![0-9]+]], !noalias [[OTHER:![0-9]+]]
; CHECK: store i32 2, {{.*}} !tbaa {{.*}} !alias.scope [[OTHER]], !noalias [[BOTH]]
; CHECK: store float {{.*}} @llvm.amdgcn.kernel.k.lds, align 16, !alias.scope [[BOTH]], !noalias [[OTHER]]
define amdgpu_kernel void @k() {
  store i32 1, ptr addrspace(3) @early, !tbaa !2
  store i32 2, ptr addrspace(3) @always, !tbaa !2
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  store float 3.0, ptr addrspace(3) @late, !noalias !{!4}, !alias.scope !{!4}
  store i32 4, ptr addrspace(3) @always
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0}
!2 = !{!1, !1, i64 0}
!3 = distinct !{!3}
!4 = distinct !{!4, !3}
