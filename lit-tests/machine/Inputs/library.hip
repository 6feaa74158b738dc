// Device functions and variables for programs.hip. Each function that uses LDS takes 128 threads.
#include "device.h"

__device__ int launches = 100;
__device__ int history[4];
__device__ int *cursor = &history[1];

OUTLINED int reverse(int value) {
  __shared__ int slots[128];
  slots[thread()] = value;
  sync();
  value = slots[127 - thread()];
  sync();
  return value;
}

OUTLINED int rotate(int value) {
  __shared__ short slots[129];
  slots[thread() + 1] = value;
  sync();
  value = slots[thread() ? thread() : 128];
  sync();
  return value;
}

OUTLINED int total(int value) {
  __shared__ long long sum;
  if (thread() == 0)
    sum = 0;
  sync();
  __atomic_fetch_add(&sum, value, __ATOMIC_RELAXED);
  sync();
  value = sum;
  sync();
  return value;
}

extern "C" OUTLINED int swapPairs(int value) {
  extern __shared__ int spare[];
  spare[thread()] = value;
  sync();
  value = spare[thread() ^ 65];
  sync();
  return value;
}

extern "C" __device__ int exchange(int) __attribute__((alias("swapPairs")));
