// The address sanitizer moves LDS into global memory, which it would not do after lowering.
// Of the LLVM 19s only ROCm 6.4 does that, but the module is left alone on all.
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{asan} = %{hip_no_gpu} --offload-arch=gfx90a:xnack+ -fsanitize=address -fgpu-sanitize -O2 -cuid=1 \
// DEFINE:   --cuda-device-only --no-gpu-bundle-output -Xclang -fsanitize=address %s
// RUN: %{asan} -S -o stock.s
// RUN: %{asan} -S -o ours.s %{in_clang} -Rpass-missed=amdgpu-lower-module-lds 2>&1 | FileCheck %s
// RUN: diff stock.s ours.s
// RUN: %if !llvm-19 %{ grep __asan_malloc_impl ours.s %}

// RUN: %{asan} -fgpu-rdc -c -o k.bc %{in_clang}
// DEFINE: %{link} = ld.lld -shared -plugin-opt=mcpu=gfx90a -plugin-opt=-mattr=+xnack --lto-emit-asm k.bc
// RUN: %{link} -o stock
// RUN: %{link} -o ours --load-pass-plugin=%plugin -mllvm -pass-remarks-missed=amdgpu-lower-module-lds 2>&1 | FileCheck %s
// RUN: diff stock.lto.s ours.lto.s
// RUN: %if !llvm-19 %{ grep __asan_malloc_impl ours.lto.s %}

// CHECK: LDS is left for the back end to lower{{.*}}address sanitizer

#include "hip.h"

extern "C" __global__ void k(int *out, int i) {
  __shared__ int a[16];
  a[i] = i;
  *out = a[out[1]];
}
