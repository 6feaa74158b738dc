// As much of HIP as the tests of advice need.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define KERNEL extern "C" __global__ void
#define APART static __device__ __attribute__((noinline))
#define INLINED static __device__ __attribute__((always_inline))
#define BOUND(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define THREAD __builtin_amdgcn_workitem_id_x()

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = nullptr);

// Keeps so many values in registers at once.
template <int Count> INLINED void crowd(float *data, int rounds) {
  float live[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i)
    live[i] = 0;
#pragma nounroll
  for (int round = 0; round < rounds; ++round)
#pragma unroll
    for (int i = 0; i < Count; ++i)
      asm volatile("v_add_f32 %0, %0, %0" : "+v"(live[i]));
#pragma unroll
  for (int i = 0; i < Count; ++i)
    static_cast<volatile float *>(data)[THREAD] = live[i];
}
