// The other files here were written from this source by the release at 5c2f263, and are never
// regenerated: the pass's reports without and with -DEDITED, the command's report of the first code
// object, and the recorded launches. settings.toml follows that release's docs.
#define DEVICE __attribute__((device, noinline))
#define KERNEL __attribute__((global))
#define BOUND(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define THREAD __builtin_amdgcn_workitem_id_x()
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

DEVICE int small(int x) { return x + 1; }
DEVICE int large(int x) {
  volatile int frame[200];
  frame[x & 127] = x;
  return frame[3];
}
__attribute__((device)) int (*const table[4])(int) = {small, large, large, small};
__attribute__((device)) int (*hook)(int) = small;
KERNEL void choose(int *p) { *p = table[p[1]](p[2]); }
KERNEL void search(int *p) { *p = hook(p[1]); }

template <int Rows> KERNEL BOUND(256) void transpose(int *p) {
  __attribute__((shared)) int tile[Rows][32];
  tile[THREAD % Rows][0] = p[THREAD];
  __builtin_amdgcn_s_barrier();
  p[THREAD] = tile[0][THREAD % 32];
#ifdef EDITED
  asm volatile("" ::: "v200");
#endif
}

// The edit lifts its bound, which trades waves for fewer spills.
#ifdef EDITED
BOUND(256)
#endif
KERNEL void hold(volatile double *p) {
  double v[80];
#pragma unroll
  for (int i = 0; i < 80; ++i)
    v[i] = p[THREAD];
#pragma unroll
  for (int i = 0; i < 80; ++i)
    p[THREAD] = v[79 - i];
}

void launch(void **arguments) {
  hipLaunchKernel((void *)transpose<128>, {1, 1, 1}, {128, 1, 1}, arguments, 0, nullptr);
}
