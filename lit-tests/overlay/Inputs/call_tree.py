"""Prints KERNELS kernels over one binary call tree of DEPTH, whose leaf has a barrier and 2 * FILLER idle instructions."""

import sys

kernels, depth, filler = (list(map(int, sys.argv[1:])) + [0])[:3]
print('target triple = "amdgcn-amd-amdhsa"')
print("@a = internal addrspace(3) global [256 x i8] poison\n@b = internal addrspace(3) global [256 x i8] poison")
print('define internal void @f0() {\nfence syncscope("workgroup") release\ncall void @llvm.amdgcn.s.barrier()')
print('fence syncscope("workgroup") acquire')
for i in range(2 * filler):
    print(f"%x{i} = add i32 0, 0")
print("ret void\n}")
for i in range(depth):
    print(f"define internal void @f{i + 1}() {{\ncall void @f{i}()\ncall void @f{i}()\nret void\n}}")
for i in range(kernels):
    print(f"define amdgpu_kernel void @k{i}() {{\nstore i8 1, ptr addrspace(3) @a\ncall void @f{depth}()")
    print("store i8 1, ptr addrspace(3) @b\nret void\n}")
