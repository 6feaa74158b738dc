#include "device.h"

// Each thread writes where it is, and the launch's shape, to its own cell.
KERNEL places(unsigned *ids, unsigned *shape) {
  const auto *hidden = (const unsigned *)__builtin_amdgcn_implicitarg_ptr();
  const unsigned x = thread(), y = __builtin_amdgcn_workitem_id_y(), z = __builtin_amdgcn_workitem_id_z();
  const unsigned groupY = __builtin_amdgcn_workgroup_id_y(), groupZ = __builtin_amdgcn_workgroup_id_z();
  const unsigned height = __builtin_amdgcn_workgroup_size_y(), depth = __builtin_amdgcn_workgroup_size_z();
  const unsigned block = (groupZ * hidden[1] + groupY) * hidden[0] + group();
  ids[((block * depth + z) * height + y) * threads() + x] =
      groupZ << 28 | groupY << 24 | group() << 20 | z << 16 | y << 8 | x;
  shape[0] = __builtin_amdgcn_grid_size_x(), shape[1] = __builtin_amdgcn_grid_size_y();
  shape[2] = ((const unsigned short *)hidden)[32];
  shape[3] = ((const unsigned *)__builtin_amdgcn_dispatch_ptr())[7];
}

struct Mixed {
  short small;
  long long large;
};

KERNEL arguments(long long *out, char tiny, float real, Mixed mixed) {
  out[0] = tiny, out[1] = int(real), out[2] = mixed.small, out[3] = mixed.large;
}

KERNEL spread(int *out) {
  __shared__ int first;
  extern __shared__ int rest[];
  if (thread() == 0)
    first = group();
  rest[thread()] = thread();
  sync();
  out[group() * threads() + thread()] = 1000 * first + rest[threads() - 1 - thread()];
}

static OUTLINED int descend(int depth) {
  volatile int frame[16];
  frame[depth % 16] = depth;
  const int below = depth ? descend(depth - 1) : 0;
  return below + frame[depth % 16];
}

KERNEL deep(int *out, int depth) { out[thread()] = descend(depth - thread() % 2); }

#if __clang_major__ >= 22
KERNEL sized(int *out, int count) {
  volatile int *cells = (int *)__builtin_alloca(4 * count);
  for (int i = 0; i < count; ++i)
    cells[i] = i * thread();
  out[thread()] = cells[count - 1];
}
#endif

// The back end keeps this array in registers, and reaches them by number.
KERNEL __attribute__((amdgpu_flat_work_group_size(1, 64))) indexed(int *out, int set, int get) {
  typedef int Cells __attribute__((ext_vector_type(32)));
  Cells cells;
  for (int i = 0; i < 32; ++i)
    cells[i] = i * thread();
  cells[set] = -1;
  out[thread()] = cells[get];
}
