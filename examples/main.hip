// Runs two of the kernels on a row whose statistics are known.

#include "block.h"

#include <cstdio>
#include <cstdlib>

extern "C" __global__ void trimmedMean(float *rows, float *means);
extern "C" __global__ void entropy(float *rows, float *bits);

static void check(hipError_t status) {
  if (status != hipSuccess) {
    std::fprintf(stderr, "HIP error: %s\n", hipGetErrorString(status));
    std::exit(1);
  }
}

int main() {
  float row[BlockSize], results[2];
  for (unsigned i = 0; i < BlockSize; ++i)
    row[i] = (i * 37 % BlockSize + 0.5f) / BlockSize;

  float *onDevice;
  check(hipMalloc(&onDevice, sizeof row + sizeof results));
  check(hipMemcpy(onDevice, row, sizeof row, hipMemcpyHostToDevice));
  trimmedMean<<<1, BlockSize>>>(onDevice, onDevice + BlockSize);
  entropy<<<1, BlockSize>>>(onDevice, onDevice + BlockSize + 1);
  check(hipGetLastError());
  check(hipMemcpy(results, onDevice + BlockSize, sizeof results, hipMemcpyDeviceToHost));
  check(hipFree(onDevice));
  std::printf("trimmed mean %g (expected 0.5), entropy %g bits (expected 8)\n", results[0], results[1]);
}
