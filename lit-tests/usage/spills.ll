; RUN: %opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s
; RUN: %assert %t.json %s

; What we count in a kernel's machine code is what its metadata says.
; ASSERT: crowded.own.vgpr_spills == crowded.spills.vgprs >= 16 and crowded.own.sgpr_spills == crowded.spills.sgprs > 0
define amdgpu_kernel void @crowded(ptr addrspace(1) %data) "amdgpu-num-vgpr"="24" "amdgpu-num-sgpr"="32" {
  %a = load volatile <16 x i32>, ptr addrspace(1) %data
  %b = load volatile <16 x i32>, ptr addrspace(1) %data
  %c = load volatile <16 x i32>, ptr addrspace(1) %data
  %s = call <8 x i32> asm sideeffect "", "=s"()
  %t = call <8 x i32> asm sideeffect "", "=s"()
  %u = call <8 x i32> asm sideeffect "", "=s"()
  %v = call <8 x i32> asm sideeffect "", "=s"()
  call void asm sideeffect "", "s"(<8 x i32> %s)
  call void asm sideeffect "", "s"(<8 x i32> %t)
  call void asm sideeffect "", "s"(<8 x i32> %u)
  call void asm sideeffect "", "s"(<8 x i32> %v)
  store volatile <16 x i32> %a, ptr addrspace(1) %data
  store volatile <16 x i32> %b, ptr addrspace(1) %data
  store volatile <16 x i32> %c, ptr addrspace(1) %data
  ret void
}

; The metadata says nothing of a callee's.
; ASSERT: (saves.own.vgpr_spills, saves.own.saved_vgprs) == (3, 3)
; ASSERT: (calm.spills.vgprs, calm.spills.callee_vgprs, names(calm.paths.spills)) == (0, 3, ["calm", "saves"])
define void @saves() noinline norecurse {
  call void asm sideeffect "", "~{v40},~{v41},~{v42}"()
  ret void
}
define amdgpu_kernel void @calm() {
  call void @saves()
  ret void
}
