#include "block.h"

// Kept out of line, as the functions of a large device library end up.
#define BLOCK_FUNCTION __device__ __attribute__((noinline))

BLOCK_FUNCTION float blockSum(float value) {
  __shared__ float partial[BlockSize];
  const unsigned me = threadIdx.x;
  partial[me] = value;
  __syncthreads();
  for (unsigned stride = BlockSize / 2; stride; stride /= 2) {
    if (me < stride)
      partial[me] += partial[me + stride];
    __syncthreads();
  }
  const float sum = partial[0];
  __syncthreads();
  return sum;
}

BLOCK_FUNCTION float blockSort(float value) {
  __shared__ float keys[BlockSize];
  const unsigned me = threadIdx.x;
  for (unsigned run = 2; run <= BlockSize; run *= 2)
    for (unsigned stride = run / 2; stride; stride /= 2) {
      keys[me] = value;
      __syncthreads();
      const bool keepsSmaller = !(me & stride) == !(me & run);
      value = keepsSmaller ? fminf(value, keys[me ^ stride]) : fmaxf(value, keys[me ^ stride]);
      __syncthreads();
    }
  return value;
}

BLOCK_FUNCTION unsigned blockBinCount(float value) {
  __shared__ unsigned counts[Bins];
  for (unsigned bin = threadIdx.x; bin < Bins; bin += BlockSize)
    counts[bin] = 0;
  __syncthreads();
  const unsigned bin = min(unsigned(value * Bins), Bins - 1);
  atomicAdd(&counts[bin], 1);
  __syncthreads();
  const unsigned count = counts[bin];
  __syncthreads();
  return count;
}
