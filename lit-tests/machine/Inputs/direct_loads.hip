#include "device.h"

using Local = __attribute__((address_space(3))) void *;
using Global = __attribute__((address_space(1))) const void *;
using Resource = unsigned __attribute__((ext_vector_type(4)));

// By their IR names, as not every clang has builtins for them.
__device__ void loadFromBuffer(Resource, Local, int size, int offset, int, int, int)
    __asm("llvm.amdgcn.raw.buffer.load.lds");
__device__ void loadFromGlobal(Global, Local, int size, int, int) __asm("llvm.amdgcn.global.load.lds");

// Fills 64 ints, one a lane.
static __device__ inline void fetch(const int *from, int *to) {
#ifdef __gfx942__
  loadFromGlobal(Global(from + thread()), Local(to), 4, 0, 0);
#else
  const auto base = (unsigned long long)from;
  const unsigned low = __builtin_amdgcn_readfirstlane(base), high = __builtin_amdgcn_readfirstlane(base >> 32);
  loadFromBuffer(Resource{low, high, 256, 0x20000}, Local(to), 4, 4 * thread(), 0, 0, 0);
#endif
}

#define ONE_WAVE __attribute__((amdgpu_flat_work_group_size(64, 64)))

KERNEL ONE_WAVE lone(const int *in, int *out) {
  __shared__ int tile[64];
  fetch(in, tile);
  out[thread()] = tile[thread()] + 1;
}

static OUTLINED int refill(const int *in, int side) {
  __shared__ int left[64], right[64];
  left[thread()] = 1, right[thread()] = 2;
  fetch(in, side ? right : left);
  return 1000 * left[thread()] + right[thread()];
}

KERNEL ONE_WAVE either(const int *in, int *out, int side) { out[thread()] = refill(in, side); }
