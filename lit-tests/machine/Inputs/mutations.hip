#include "device.h"

// Both barriers are needed, as the kernels call it twice.
static OUTLINED int mirror(int value) {
  __shared__ int cells[128];
  cells[thread()] = value;
  sync();
  value = cells[127 - thread()];
  sync();
  return value;
}

KERNEL twice(int *data, int slot) {
  __shared__ int own[256];
  volatile int kept[8];
  kept[7 - slot] = own[thread()] = data[thread()];
  const int value = mirror(mirror(kept[7]) + thread());
  data[thread()] = value + own[thread() ^ 64];
}

// A second user, so that `mirror` needs a table.
KERNEL once(int *data) { data[thread()] = mirror(data[thread()]); }
