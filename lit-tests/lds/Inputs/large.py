"""Prints a module that is large in one way."""

import sys

print('target triple = "amdgcn-amd-amdhsa"')
shape, size = sys.argv[1], int(sys.argv[2])
if shape == "variables":
    for i in range(size):
        print(f"@v{i} = internal addrspace(3) global [4 x i32] poison")
    print("define amdgpu_kernel void @k(i32 %i, ptr addrspace(1) %out) {")
    for i in range(size):
        print(f"%p{i} = getelementptr i32, ptr addrspace(3) @v{i}, i32 %i\nstore i32 {i}, ptr addrspace(3) %p{i}")
    for i in range(size):
        print(f"%x{i} = load i32, ptr addrspace(3) %p{i}\nstore volatile i32 %x{i}, ptr addrspace(1) %out")
    print("ret void\n}")
elif shape == "calls":
    print("@v = internal addrspace(3) global i32 poison\n@w = internal addrspace(3) global i32 poison")
    print("define internal void @f0() {\nstore i32 0, ptr addrspace(3) @v\ncall void @llvm.amdgcn.s.barrier()")
    print("ret void\n}")
    for i in range(size):
        print(f"define internal void @f{i + 1}() {{\ncall void @f{i}()\nret void\n}}")
    print(f"define amdgpu_kernel void @k() {{\nstore i32 0, ptr addrspace(3) @w\ncall void @f{size}()\nret void\n}}")
elif shape == "constant":
    # Folding turns this into a constant whose tree has 2 ** size leaves.
    print("@v = internal addrspace(3) global i32 poison\ndefine amdgpu_kernel void @k(ptr addrspace(1) %out) {")
    print("%c0 = ptrtoint ptr addrspace(3) @v to i32")
    for i in range(size):
        print(f"%c{i + 1} = add i32 %c{i}, %c{i}")
    print(f"store i32 %c{size}, ptr addrspace(1) %out\nret void\n}}")
