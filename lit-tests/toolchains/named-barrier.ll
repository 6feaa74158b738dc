; The back end numbers named barriers only in a module whose LDS has no addresses yet.
; REQUIRES: llvm-22+
; RUN: rm -rf %t && mkdir %t && cd %t
; RUN: %{amdgcn} -mcpu=gfx1250 -O2 -S %s -o stock.s
; RUN: %{amdgcn} -mcpu=gfx1250 -O2 -S %s -o ours.s %{in_clang} -Rpass-missed=amdgpu-lower-module-lds 2>&1 | FileCheck %s
; RUN: diff stock.s ours.s
; RUN: grep 'k.num_named_barrier, 1' ours.s

; RUN: opt -mcpu=gfx1250 %s -o k.bc
; DEFINE: %{link} = ld.lld -shared -plugin-opt=mcpu=gfx1250 --lto-emit-asm k.bc
; RUN: %{link} -o stock
; RUN: %{link} -o ours --load-pass-plugin=%plugin -mllvm -pass-remarks-missed=amdgpu-lower-module-lds 2>&1 | FileCheck %s
; RUN: diff stock.lto.s ours.lto.s
; RUN: grep 'k.num_named_barrier, 1' ours.lto.s

; CHECK: LDS is left for the back end to lower{{.*}}named barrier @barrier

target triple = "amdgcn-amd-amdhsa"

@barrier = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison
@v = internal addrspace(3) global i32 poison

define amdgpu_kernel void @k() {
  store volatile i32 1, ptr addrspace(3) @v
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @barrier)
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) @barrier, i32 2)
  call void @llvm.amdgcn.s.barrier.wait(i16 1)
  ret void
}
