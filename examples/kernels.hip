// Statistics of rows of BlockSize values. One block takes one row.

#include "block.h"

// Without -fgpu-rdc, a kernel and the functions it calls must be in one translation unit.
#ifndef __CLANG_RDC__
#include "block.hip"
#endif

static __device__ float &mine(float *rows) { return rows[blockIdx.x * BlockSize + threadIdx.x]; }

extern "C" __global__ void softmax(float *rows) {
  const float weight = expf(mine(rows));
  mine(rows) = weight / blockSum(weight);
}

extern "C" __global__ void sortRows(float *rows) { mine(rows) = blockSort(mine(rows)); }

// The mean of the middle half of each row.
extern "C" __global__ void trimmedMean(float *rows, float *means) {
  const float sorted = blockSort(mine(rows));
  const bool isKept = threadIdx.x >= BlockSize / 4 && threadIdx.x < BlockSize * 3 / 4;
  const float sum = blockSum(isKept ? sorted : 0);
  if (threadIdx.x == 0)
    means[blockIdx.x] = sum / (BlockSize / 2);
}

// The entropy, in bits, of each row's histogram.
extern "C" __global__ void entropy(float *rows, float *bits) {
  const float sum = blockSum(log2f(float(BlockSize) / blockBinCount(mine(rows))));
  if (threadIdx.x == 0)
    bits[blockIdx.x] = sum / BlockSize;
}
