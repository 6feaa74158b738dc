// One small kernel, so that nearly all of its compile goes into reading headers.
#include <hip/hip_runtime.h>

#include <cmath>
#include <iostream>
#include <vector>

__global__ void damp(float *y, float t) { y[threadIdx.x] *= expf(-t) * cosf(threadIdx.x * t); }

void step(std::vector<float> &y, float t) {
  damp<<<1, 64>>>(y.data(), t);
  std::cout << std::fabs(y.front()) << '\n';
}
