import os

from machine import Build, write

SOURCE = """
target triple = "amdgcn-amd-amdhsa"
@bytes = internal addrspace(3) global [64 x b32] poison, align 4
@words = internal addrspace(3) global [64 x i32] poison, align 4
@table = internal addrspace(4) constant [2 x b32] [b32 100, b32 200]

define internal i32 @mirror(i32 %me, i32 %value) noinline noipa convergent norecurse {
  %to = getelementptr b32, ptr addrspace(3) @bytes, i32 %me
  %raw = bitcast i32 %value to b32
  store b32 %raw, ptr addrspace(3) %to
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %other = sub i32 63, %me
  %from = getelementptr b32, ptr addrspace(3) @bytes, i32 %other
  %read = load b32, ptr addrspace(3) %from
  %result = bitcast b32 %read to i32
  ret i32 %result
}

define linkonce_odr hidden i32 @pick(i32 %me) noinline noipa norecurse {
  %odd = and i32 %me, 1
  %entry = getelementptr b32, ptr addrspace(4) @table, i32 %odd
  %value = load i32, ptr addrspace(4) %entry
  ret i32 %value
}
"""
KERNEL = """
define protected amdgpu_kernel void @NAME(ptr addrspace(1) %out) {
  %me = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @words, i32 %me
  store volatile i32 STEP, ptr addrspace(3) %own
  %mirrored = call i32 @mirror(i32 %me, i32 %me)
  %picked = call i32 @pick(i32 %me)
  %step = load volatile i32, ptr addrspace(3) %own
  %sum = add i32 %mirrored, %picked
  %total = add i32 %sum, %step
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %me
  store i32 %total, ptr addrspace(1) %to
  ret void
}
"""
STEPS = {"first": 1000, "second": 2000}
kernels = "".join(KERNEL.replace("NAME", name).replace("STEP", str(step)) for name, step in STEPS.items())
source = write(SOURCE + kernels, ".ll")

for cache, route in ("", "clang"), ("", "rdc"), ("", "split"), ("cache", "clang"), ("cache", "rdc"):
    os.environ["AMDGPU_RS_CACHE"] = cache and f"{cache}-{route}"
    device = Build(route=route, lower="overlay").load(source)
    assert not cache or any(os.scandir(f"{cache}-{route}"))
    for name, step in STEPS.items():
        out = device.array([0] * 64)
        device.launch(name, out, threads=64)
        assert out.read() == [63 - me + (100, 200)[me % 2] + step for me in range(64)], (cache, route, name)
