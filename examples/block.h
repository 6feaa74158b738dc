// Operations that all threads of a block perform together. Each keeps its own LDS.
#pragma once

#include <hip/hip_runtime.h>

constexpr unsigned BlockSize = 256;
constexpr unsigned Bins = 1024;

__device__ float blockSum(float value);
// The value of this thread's rank, once the block's values are in ascending order.
__device__ float blockSort(float value);
// How many of the block's values, all in [0, 1], fall into the same bin as this one.
__device__ unsigned blockBinCount(float value);
