// What `amdgpu-rs setup` compiles. It needs no header and no library, so it tests the compiler and the plugin alone.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

extern "C" __global__ void leaf_scale(float *values, float factor, int count) {
  for (int i = __builtin_amdgcn_workitem_id_x(); i < count; i += 256)
    values[i] = values[i] * factor + 1;
}

extern "C" __global__ void leaf_reverse(int *values) {
  __shared__ int tile[256];
  unsigned thread = __builtin_amdgcn_workitem_id_x();
  tile[thread] = values[thread];
  __builtin_amdgcn_s_barrier();
  values[thread] = tile[255 - thread];
}

__device__ __attribute__((noinline)) static int exchange(int value, unsigned with) {
  __shared__ int slots[64];
  slots[__builtin_amdgcn_workitem_id_x() % 64] = value;
  __builtin_amdgcn_s_barrier();
  return slots[with % 64];
}

extern "C" __global__ void gather(int *values) { values[0] = exchange(values[1], values[2]); }

extern "C" __global__ void gather_twice(int *values) { values[0] = exchange(exchange(values[3], 1), values[4]); }
