; Aliases, used lists, and names or their lack.
; RUN: %lower -S %s -o %t.ll
; RUN: FileCheck %s --input-file=%t.ll --implicit-check-not=@tile --implicit-check-not=alias --implicit-check-not=@unused
; RUN: llc -mcpu=gfx90a -filetype=obj %t.ll -o %t.o
; RUN: llvm-nm --undefined-only %t.o | count 0
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [4 x i32] poison
@tile.end = internal alias i32, getelementptr (i32, ptr addrspace(3) @tile, i32 3)
@tile.last = internal alias i32, ptr addrspace(3) @tile.end
@unused = addrspace(3) global i32 poison
@0 = internal addrspace(3) global i32 poison
@data = addrspace(1) global i32 0
@llvm.used = appending global [2 x ptr] [ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr addrspacecast (ptr addrspace(1) @data to ptr)], section "llvm.metadata"
@llvm.compiler.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(3) @tile.last to ptr)], section "llvm.metadata"

; CHECK: @llvm.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @data to ptr)]
; CHECK-NOT: @llvm.compiler.used
; CHECK: define amdgpu_kernel void @"k; 1"
; CHECK-NEXT: [[END:%.*]] = getelementptr i32, ptr addrspace(3) @"llvm.amdgcn.kernel.k; 1.lds", i32 3
; CHECK-NEXT: store volatile i32 1, ptr addrspace(3) [[END]]
; CHECK-NEXT: store volatile i32 2, ptr addrspace(3) @"llvm.amdgcn.kernel.k; 1.lds"
define amdgpu_kernel void @"k; 1"() {
  store volatile i32 1, ptr addrspace(3) @tile.last
  store volatile i32 2, ptr addrspace(3) @tile
  ret void
}

; CHECK: define amdgpu_kernel void @__unnamed_kernel
define amdgpu_kernel void @1() {
  store volatile i32 1, ptr addrspace(3) @0
  ret void
}
