// What the tests of races need beyond those of bank conflicts.
#pragma once

#include "../../banks/Inputs/banks.h"

#define BLOCK(n) KERNEL EXACTLY(n)
#define ADD(pointer, value)                                                                        \
  __hip_atomic_fetch_add(pointer, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP)

static __device__ inline void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
