// Functions that use LDS stay functions; switching stock's pass off would have inlined them.
// A pointer that walks dynamic LDS also makes stock's pass write invalid IR in a link.
// RUN: %{device} -O2 %{in_clang} -S %s -o - | FileCheck %s
// RUN: %{device} -O2 -fgpu-rdc -c %s -o %t.bc
// RUN: ld.lld -shared -plugin-opt=mcpu=gfx90a --load-pass-plugin=%plugin --lto-emit-asm %t.bc -o %t
// RUN: FileCheck %s <%t.lto.s

// CHECK: {{^}}walk:
// CHECK: s_swappc_b64

#include "hip.h"

extern __shared__ short links[];

static __device__ __attribute__((noinline)) long distance() {
  long hops = 0;
  for (short *at = links; *at > 0; at += *at)
    ++hops;
  return hops;
}

extern "C" __global__ void walk(long *result, short first) {
  links[0] = first;
  *result = distance();
}
