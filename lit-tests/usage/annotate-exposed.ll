; A local function that assembly or the linker can name may be the target of its own pointer call.
; RUN: %usage -passes='amdgpu-resource-usage<annotate>' -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll

; CHECK: define internal void @listed(ptr %p) [[PLAIN:#[0-9]+]]
; CHECK: define internal void @named(ptr %p) [[PLAIN]]
; CHECK: define internal void @unseen(ptr %p) [[MARKED:#[0-9]+]]
; CHECK: attributes [[PLAIN]] = { noinline "
; CHECK: attributes [[MARKED]] = { noinline norecurse "

target triple = "amdgcn-amd-amdhsa"

module asm ".data"
module asm ".quad named"
module asm ".text"

@llvm.used = appending addrspace(1) global [1 x ptr] [ptr @listed], section "llvm.metadata"

define internal void @listed(ptr %p) noinline {
  call void %p(ptr %p)
  ret void
}

define internal void @named(ptr %p) noinline {
  call void %p(ptr %p)
  ret void
}

define internal void @unseen(ptr %p) noinline {
  call void %p(ptr %p)
  ret void
}

define amdgpu_kernel void @kernel(ptr %p) {
  call void @named(ptr %p)
  call void @unseen(ptr %p)
  ret void
}
