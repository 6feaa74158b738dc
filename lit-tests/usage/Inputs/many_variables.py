"""Prints KERNELS kernels that call one function, which uses VARIABLES variables. The first hundred are the smallest."""

import sys

kernels, variables = map(int, sys.argv[1:])
for i in range(variables):
    print(f"@v{i} = internal addrspace(3) global {'i8' if i < 100 else 'i32'} poison")
print("define internal void @f() noinline {")
for i in range(variables):
    print(f"store volatile i8 0, ptr addrspace(3) @v{i}")
print("ret void\n}")
for i in range(kernels):
    print(f"define amdgpu_kernel void @k{i}() {{\ncall void @f()\nret void\n}}")
