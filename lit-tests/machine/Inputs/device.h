// What kernels need of HIP beyond its attributes, without its headers.
#pragma once

#include "../../toolchains/Inputs/hip.h"

#define KERNEL extern "C" __global__ void
#define OUTLINED __device__ __attribute__((noinline))
#define __constant__ __attribute__((constant))

static __device__ inline unsigned thread() { return __builtin_amdgcn_workitem_id_x(); }
static __device__ inline unsigned group() { return __builtin_amdgcn_workgroup_id_x(); }
static __device__ inline unsigned threads() { return __builtin_amdgcn_workgroup_size_x(); }

static __device__ inline void sync() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
