// The comment before a kernel lists its findings, and after `gap` why the search is not whole.
#include "races.h"

// race s
BLOCK(256) reverse(float *p) {
  __shared__ float s[256];
  s[X] = p[X];
  p[X] = s[255 - X];
}

// race s
BLOCK(128) two_stores(int *p) {
  __shared__ int s[64];
  s[X % 64] = p[X];
  sync();
  p[X] = s[63 - X % 64];
}

// race s
BLOCK(128) unguarded_counter(int *p) {
  __shared__ int s;
  if (X == 0)
    s = 0;
  ADD(&s, p[X]);
  sync();
  p[X] = s;
}

// race s
BLOCK(128) neighbouring_bytes(char *p) {
  __shared__ char s[129];
  s[X] = p[X];
  sync_wave();
  p[X] = s[(X + 1) % 128];
}

struct Triple {
  float a, b, c;
};

// race s
BLOCK(128) whole_structs(Triple *p) {
  __shared__ Triple s[128];
  s[X] = p[X];
  p[X] = s[127 - X];
}

static OUTLINED float sum_of(float *parts, float mine, bool ends_in_barrier) {
  parts[X] = mine;
  sync();
  float sum = parts[0] + parts[64];
  if (ends_in_barrier)
    sync();
  return sum;
}

// race s
BLOCK(128) helper_twice(float *p) {
  __shared__ float s[128];
  p[X] = sum_of(s, p[X] - sum_of(s, p[X], false), false);
}

// safe
BLOCK(128) helper_with_last_barrier(float *p) {
  __shared__ float s[128];
  p[X] = sum_of(s, p[X] - sum_of(s, p[X], true), true);
}

// guessed s
BLOCK(128) tiles(float *p, unsigned count) {
  __shared__ float s[128];
  float sum = 0;
  for (unsigned tile = 0; tile < count; ++tile) {
    s[X] = p[128 * tile + X];
    sync();
    sum += s[127 - X];
  }
  p[X] = sum;
}

// guessed s
BLOCK(128) reused_after_the_last_tile(float *p, unsigned count) {
  __shared__ float s[128];
  float sum = 0;
  for (unsigned tile = 0; tile < count; ++tile) {
    sync();
    s[X] = p[128 * tile + X];
    sync();
    sum += s[127 - X];
  }
  s[X] = sum;
  sync();
  p[X] = s[X ^ 64];
}

// guessed s
BLOCK(256) summed_by_one_thread(float *p, int count) {
  __shared__ float s[256];
  s[X] = p[X];
  if (X == 0) {
    float sum = 0;
    ROLLED for (int index = 0; index < count; ++index) sum += s[index];
    *p = sum;
  }
}

struct Problem {
  float *data;
  char tag;
  long length;
};

// guessed s
BLOCK(256) size_in_a_struct(Problem problem) {
  __shared__ float s[256];
  if (X < problem.length) {
    s[X] = problem.data[X];
    problem.data[X] = s[problem.length - 1 - X];
  }
}

// race s, gap iterations
BLOCK(128) after_a_loop(float *p, const int *count) {
  __shared__ float s[128];
  float sum = 0;
  ROLLED for (int round = 0; round < 1000; ++round) {
    s[X] = sum;
    sync();
    sum += s[127 - X] + p[round];
    sync();
  }
  s[X] = sum;
  p[X] = s[X ^ 64];
}

// race s, gap branch
BLOCK(128) after_a_loop_on_data(float *p, const int *count) {
  __shared__ float s[128];
  float sum = 0;
  for (int round = 0; round < *count; ++round) {
    s[X] = sum;
    sync();
    sum += s[127 - X] + p[round];
    sync();
  }
  s[X] = sum;
  p[X] = s[X ^ 64];
}

// race s
BLOCK(128) index_through_lds(int *p) {
  __shared__ unsigned shift, s[128];
  if (X == 0)
    shift = 64;
  sync();
  s[X] = p[X];
  p[X] = s[(X + shift) % 128];
}

// race s
BLOCK(256) chosen_by_switch(int *p) {
  __shared__ int s[4];
  switch (X) {
  case 0:
    s[0] = p[1];
    break;
  case 70:
    p[2] = s[0];
    break;
  case 200:
    p[9] = 3;
  }
}

// race s
BLOCK(128) leader_by_ballot(int *p) {
  __shared__ int s;
  unsigned lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
  unsigned from = (3 * lane + 1) % 32;
  if (__builtin_amdgcn_ds_bpermute(4 * from, X) == __builtin_amdgcn_readfirstlane(X))
    s = p[X];
  sync();
  p[X] = s;
}

// wave32 s
BLOCK(128) halves_of_a_wave(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
  sync_wave();
  p[X] = s[X ^ 32];
}

// wave32 s
BLOCK(256) last_steps_without_barriers(float *p) {
  __shared__ float s[256];
  s[X] = p[X];
  sync();
  for (unsigned step = 128; step > 32; step /= 2) {
    if (X < step)
      s[X] += s[X + step];
    if (step > 64)
      sync();
  }
  volatile float *v = s;
  if (X < 32)
    v[X] += v[X + 32];
  if (X == 0)
    *p = v[0];
}

// safe
BLOCK(128) within_a_wave(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
  sync_wave();
  p[X] = s[X ^ 16];
}

// safe
BLOCK(128) two_buffers(float *p, unsigned count) {
  __shared__ float s[2][128];
  float sum = 0;
  for (unsigned tile = 0; tile < count; ++tile) {
    s[tile % 2][X] = p[128 * tile + X];
    sync();
    sum += s[tile % 2][127 - X];
  }
  p[X] = sum;
}

// safe
BLOCK(128) hoisted_read(float *p) {
  __shared__ float s[32];
  float value = p[X];
  if (X < 32)
    s[X] = value;
  sync_wave();
  if (X == 0)
    value = s[5];
  sync();
  p[X] = value + s[X % 32];
}

// safe
BLOCK(128) discarded_read(float *p) {
  __shared__ float s[129];
  s[X] = p[X];
  sync_wave();
  float next = s[X + 1];
  p[X] = X % 32 == 31 ? 0 : next;
}

// safe
BLOCK(256) one_value(float *p, const float *scales, int n) {
  __shared__ float scale;
  __shared__ int count, hits;
  scale = __builtin_sqrtf(scales[group()] * n), count = n, hits = 0;
  sync();
  ADD(&hits, (int)p[X]);
  sync();
  p[X] = scale + count + hits;
}

// safe
BLOCK(256) a_table_in_each_wave(float *p, const float *in) {
  __shared__ float s[32];
  s[X % 32] = in[X % 32];
  sync_wave();
  p[X] = s[31 - X % 32];
}

// safe, gap wait
BLOCK(128) spin_wait(int *p) {
  __shared__ int message, ready;
  if (X == 0)
    ready = 0;
  sync();
  if (X == 0) {
    message = p[0];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    *(volatile int *)&ready = 1;
  }
  if (X == 64) {
    while (!*(volatile int *)&ready)
      ;
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    p[1] = message;
  }
}

// safe, gap address
BLOCK(128) permuted_by_data(int *p, const int *order) {
  __shared__ int s[128];
  s[order[X]] = p[X];
  sync();
  p[X] = s[X];
}

// safe
BLOCK(240) rows_of_a_given_width(float *p, int width) {
  __shared__ float s[240];
  int row = X / 24, column = X % 24;
  s[row * width + column] = p[X];
  sync_wave();
  p[X] = s[row * width + column];
}

// safe
BLOCK(128) carved_from_dynamic(float *p, int offset) {
  extern __shared__ float s[];
  s[X] = p[X], s[128 + X] = p[128 + X];
  sync();
  s[offset + X] = s[255 - X];
  sync();
  p[X] = s[offset + 127 - X];
}

// safe
BLOCK(128) assumes_one_tile(float *p, unsigned count) {
  __shared__ float s[128];
  __builtin_assume(count < 2);
  float sum = 0;
  for (unsigned tile = 0; tile < count; ++tile) {
    s[X] = p[128 * tile + X];
    sync();
    sum += s[127 - X];
  }
  p[X] = sum;
}

// safe
BLOCK(128) asserts_one_wave(float *p, unsigned count) {
  __shared__ float s[128];
  if (count > 32)
    __builtin_trap();
  if (X < count) {
    s[X] = p[X];
    sync_wave();
    p[X] = s[X ^ 1] + s[0];
  }
}

// safe
BLOCK(128) barrier_in_assembly(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
#ifdef __GFX12__
  asm volatile("s_wait_dscnt 0\n s_barrier_signal -1\n s_barrier_wait -1" ::: "memory");
#else
  asm volatile("s_waitcnt lgkmcnt(0)\n s_barrier" ::: "memory");
#endif
  p[X] = s[127 - X];
}

// safe, gap assembly
BLOCK(128) loop_in_assembly(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
  asm volatile("s_cbranch_scc1 0" ::: "memory");
  p[X] = s[127 - X];
}

static OUTLINED void wait_for_all() { sync(); }
static OUTLINED void wait_for_none() {}
__device__ void (*waits[])() = {wait_for_all, wait_for_none};

// safe, gap call
BLOCK(128) barrier_through_a_pointer(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
  waits[0]();
  p[X] = s[127 - X];
}

// safe, gap branch_to_barrier
BLOCK(128) barrier_in_some_waves_by_data(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
  if (X < 64 || p[128] > 0)
    sync();
  p[X] = s[127 - X];
}

// safe, gap block
KERNEL block_not_known(float *p) {
  __shared__ float s[256];
  s[X] = p[X];
  p[X] = s[threads() - 1 - X];
}

// safe, gap block
BLOCK(128) shape_not_known(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
  p[Y] = s[127 - X];
}

// barrier, race s
BLOCK(128) barrier_in_a_branch(float *p) {
  __shared__ float s[64];
  if (X < 64) {
    s[X] = p[X];
    sync();
  }
  p[X] = s[63 - X % 64];
}

// barrier
BLOCK(128) barrier_in_an_uneven_loop(float *p) {
  ROLLED for (unsigned index = X; index < 192; index += 128) {
    p[index] += 1;
    sync();
  }
  p[X + 256] = 0;
  sync();
  p[X + 512] = p[383 - X];
}

// safe
BLOCK(128) exit_before_a_barrier(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
  if (X >= 64)
    return;
  sync();
  p[X] = s[X + 64];
}

// safe
BLOCK(128) waves_with_roles(float *p) {
  __shared__ float s[64];
  if (__builtin_amdgcn_readfirstlane(X) < 64) {
    s[X] = p[X];
    sync();
  } else {
    p[X] = 1;
    sync();
    p[X] += s[X - 64];
  }
}

// safe
BLOCK(128) staggered_waves(float *p) {
  if (X >= 64)
    sync();
  ROLLED for (int round = 0; round < 4; ++round) {
    p[X] += 1;
    sync();
  }
  if (X < 64)
    sync();
}

// bounds s
BLOCK(128) one_past_the_end(float *p) {
  __shared__ float s[128], other[128];
  s[X] = p[X], other[X] = 1;
  KEEP(other);
  sync();
  p[X] = s[X + 1];
}

// bounds s
BLOCK(128) one_before_the_start(float *p) {
  __shared__ float large[512], s[128];
  s[X] = p[X], large[X] = 1;
  KEEP(large);
  sync();
  p[X] = s[(int)X - 1];
}

// bounds s
BLOCK(128) block_larger_than_the_array(float *p) {
  __shared__ float s[64], other[64];
  s[X] = p[X];
  KEEP(s);
  KEEP(other);
}

// safe
BLOCK(128) counting_down_from_the_end(float *p) {
  __shared__ float s[128], other[128];
  float *end = s + 128;
  s[X] = p[X], other[X] = 1;
  KEEP(other);
  sync();
  p[X] = *(end - 1 - X);
}

// safe
BLOCK(128) outside_only_by_a_guess(float *p, int count) {
  __shared__ float s[16];
  if (X < count)
    s[X] = p[X];
  sync();
  p[X] = s[0];
}

// guessed s
BLOCK(128) idle_if_its_bounds_are_equal(float *p, int first, int last) {
  __shared__ float s[128];
  if (first >= last)
    return;
  s[X] = p[first + X];
  p[X] = s[127 - X];
}

// guessed s
BLOCK(128) idle_if_its_sizes_are_equal(float *p, long total, long rows, long columns) {
  __shared__ float s[128];
  if (total / (rows * columns) < 1 || X >= columns)
    return;
  s[X] = p[X];
  p[X] = s[127 - X];
}

// gap unreached
BLOCK(128) idle_in_the_first_block(float *p) {
  __shared__ float s[128];
  if (__builtin_amdgcn_workgroup_id_x() == 0)
    return;
  s[X] = p[X];
  p[X] = s[127 - X];
}

static __device__ inline void add_by_exchange(unsigned *at, unsigned value) {
  unsigned old = *at;
  while (!__hip_atomic_compare_exchange_strong(at, &old, old + value, __ATOMIC_RELAXED,
                                               __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP))
    ;
}

// safe, gap wait
BLOCK(128) exchange_loop(unsigned *p) {
  __shared__ unsigned s;
  if (X == 0)
    s = 0;
  sync();
  add_by_exchange(&s, p[X]);
  sync();
  p[X] = s;
}

// race s
BLOCK(128) exchange_loop_on_a_late_zero(unsigned *p) {
  __shared__ unsigned s;
  if (X == 0)
    s = 0;
  add_by_exchange(&s, p[X]);
  sync();
  p[X] = s;
}

// safe
BLOCK(128) overlapping_halos(float *__restrict__ out, const float *__restrict__ in) {
  __shared__ float s[130], scaled[133];
  const float *p = in + X;
  s[X] = p[0], s[X + 1] = p[1], s[X + 2] = p[2];
  for (int k = 0; k < 5; ++k)
    scaled[X + k] = 3 * p[256 + k];
  sync();
  out[X] = s[129 - X] + scaled[132 - X];
}

// safe
BLOCK(256) overlapping_rows(float *out, const float *in, int width) {
  __shared__ float s[18][16];
  int x = X % 16, y = X / 16;
  const float *p = in + y * width + x;
  s[y][x] = p[0], s[y + 2][x] = p[2 * width];
  sync();
  out[X] = s[y + 1][15 - x];
}

// safe
BLOCK(256) equal_after_rounding(float *p, const float *weights, float step, unsigned period) {
  __shared__ float levels[2], s[32];
  levels[X / 128] = __builtin_floorf(X / 128.f) * step;
  s[X % 32] = weights[X % period];
  sync();
  p[X] = levels[X % 2] + s[31 - X % 32];
}

// race s
BLOCK(128) each_thread_its_own_float(float *p) {
  __shared__ float s;
  s = X;
  sync();
  p[X] = s;
}

// race s
BLOCK(128) products_of_vectors(float *p) {
  __shared__ float s;
  s = p[2 * X] * p[2 * X + 256] + p[2 * X + 1] * p[2 * X + 257];
  sync();
  p[X] = s;
}

// wave32 s
BLOCK(256) all_lanes_reduce(float *p) {
  __shared__ volatile float s[256 + 32];
  float sum = s[X] = p[X];
  for (unsigned step = 32; step > 0; step /= 2)
    s[X] = sum = sum + s[X + step];
  if (X % 64 == 0)
    p[X / 64] = s[X];
}

// safe
BLOCK(256) spare_element(float *p) {
  __shared__ float s[129];
  s[X < 128 ? X : 128] = p[X];
  sync();
  p[X] = s[X / 2];
}

// safe
BLOCK(128) last_block_takes_the_rest(float *p, unsigned size) {
  __shared__ float s[128];
  unsigned blocks = __builtin_amdgcn_grid_size_x() / 128;
  unsigned count = group() == blocks - 1 ? size - 32 * group() : 32;
  s[X] = p[X];
  sync_wave();
  if (X < count)
    p[X] = s[X < 32 ? X : 127];
}

#ifdef __GFX12__
static __device__ void arrive() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier_signal(-1);
}

static __device__ void await() {
  __builtin_amdgcn_s_barrier_wait(-1);
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// safe
BLOCK(128) gfx12_work_between_the_halves(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
  arrive();
  p[X] = 0;
  await();
  p[X] += s[127 - X];
}

// race s
BLOCK(128) gfx12_read_before_the_wait(float *p) {
  __shared__ float s[128];
  s[X] = p[X];
  arrive();
  p[X] = s[127 - X];
  await();
}

// race s
BLOCK(128) gfx12_write_after_the_signal(float *p) {
  __shared__ float s[128];
  arrive();
  s[X] = p[X];
  await();
  p[X] = s[127 - X];
}
#endif
