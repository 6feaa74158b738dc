// Exactly 64 KiB of LDS. Stock pads it past the limit, so it builds only if our lowering runs first.
#include "hip.h"

extern "C" __global__ void full(int i) {
  __shared__ __attribute__((aligned(4))) volatile int a[4097], b[4097], c[4097], d[4093];
  a[i] = b[i] = c[i] = d[i] = i;
}
