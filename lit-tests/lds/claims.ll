; What the program says of a variable is withdrawn if it is false of the kernel's whole frame, or of address 0.
; RUN: %lower -S %s | FileCheck %s
; RUN: %opt -passes='amdgpu-lower-module-lds<strategy=hybrid>,function(gvn)' -S %s | FileCheck %s --check-prefix=GVN
; RUN: %opt -passes='amdgpu-lower-module-lds,function(gvn)' -S %s | FileCheck %s --check-prefix=GVN
target triple = "amdgcn-amd-amdhsa"

@left = internal addrspace(3) global [16 x i32] poison
@right = internal addrspace(3) global [16 x i32] poison

; GVN-LABEL: @separate(
; GVN: store i32 %last, ptr addrspace(1) %out
define amdgpu_kernel void @separate(ptr addrspace(1) %out, i32 %m, i32 %n) {
  %flat = addrspacecast ptr addrspace(3) @right to ptr
  call void @llvm.assume(i1 true) ["separate_storage"(ptr addrspace(3) @right, ptr addrspace(3) @left)]
  call void @llvm.assume(i1 true) ["separate_storage"(ptr %flat, ptr addrspace(3) @left)]
  %first = getelementptr i32, ptr addrspace(3) @right, i32 %m
  %second = getelementptr i32, ptr addrspace(3) @right, i32 %n
  store i32 5, ptr addrspace(3) %first
  store i32 6, ptr addrspace(3) %second
  %last = load i32, ptr addrspace(3) %first
  store i32 %last, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: @assumptions(
; CHECK-NEXT: "align"(ptr addrspace(3) @llvm.amdgcn.kernel.assumptions.lds, i32 4), "ignore"(
; CHECK-NEXT: "separate_storage"(ptr addrspace(1) %out, ptr addrspace(3) @llvm.amdgcn.kernel.assumptions.lds)
; CHECK-NEXT: "separate_storage"(ptr %x, ptr %y)
define amdgpu_kernel void @assumptions(ptr addrspace(1) %out, ptr %x, ptr %y) {
  call void @llvm.assume(i1 true) ["align"(ptr addrspace(3) @left, i32 4), "nonnull"(ptr addrspace(3) @left)]
  call void @llvm.assume(i1 true) ["separate_storage"(ptr addrspace(1) %out, ptr addrspace(3) @left)]
  call void @llvm.assume(i1 true) ["separate_storage"(ptr %x, ptr %y)]
  ret void
}

; CHECK-LABEL: @frozen(
; CHECK-NEXT: @llvm.invariant.start.p3(i64 -1, ptr addrspace(3) poison)
define amdgpu_kernel void @frozen() {
  %token = call ptr @llvm.invariant.start.p3(i64 -1, ptr addrspace(3) @left)
  store i32 1, ptr addrspace(3) @right
  ret void
}
