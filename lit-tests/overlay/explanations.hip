// DEFINE: %{compile} = clang -x hip --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc \
// DEFINE:   --no-gpu-bundle-output -g -O1 -emit-llvm -c %s
// RUN: %{compile} -o %t.bc
// RUN: %{overlay} -pass-remarks=amdgpu-lower -pass-remarks-missed=amdgpu-lower -disable-output %t.bc 2>&1 | FileCheck %s
// RUN: %opt -passes='amdgpu-lower-module-lds<overlay>,amdgpu-resource-usage<json=%t.json>' -disable-output %t.bc
// RUN: FileCheck %s --check-prefix=REPORT --input-file=%t.json
// REPORT: "shares_with": [
// REPORT: a barrier after line
// RUN: %{compile} -DWORDS=10000 -o - | not %opt -passes=amdgpu-lower-module-lds -disable-output 2>&1 | FileCheck %s --check-prefix=LIMIT
// LIMIT: kernel @a_shares
// LIMIT: With the pass parameter 'overlay' it takes 40000 bytes, and fits.

#ifndef WORDS
#define WORDS 4096
#endif
#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(256, 256))) void
#define THREAD __builtin_amdgcn_workitem_id_x()

__attribute__((shared)) volatile int keys[WORDS], sums[WORDS];

static __attribute__((device, always_inline)) void sync() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// CHECK: a_shares: 16384 bytes of LDS
// CHECK: keys at 0, 16384 bytes, shares bytes with sums
KERNEL a_shares() {
  keys[THREAD] = 1;
  sync();
  sums[THREAD] = 2;
}

// CHECK: 'keys' and 'sums' do not share bytes: a barrier after line [[#@LINE+3]] of {{.*}} would save 16 KB and raise occupancy from 2 to 4
KERNEL b_lacks_barrier(int *out) {
  keys[THREAD] = 1;
  *out = keys[THREAD ^ 1];
  sums[THREAD] = 2;
}

// CHECK: release and acquire fences around the barrier at line [[#@LINE+3]] of
KERNEL c_lacks_fences() {
  keys[THREAD] = 1;
  __builtin_amdgcn_s_barrier();
  sums[THREAD] = 2;
}

// CHECK: 'keys' is accessed again at line [[#@LINE+6]] of
KERNEL d_comes_back() {
  keys[THREAD] = 1;
  sync();
  sums[THREAD] = 2;
  sync();
  keys[THREAD] = 3;
}

// CHECK: the address of 'keys' escapes at line [[#@LINE+2]] of
KERNEL e_escapes(volatile int **out) {
  *out = keys;
  sync();
  sums[THREAD] = 2;
}

// CHECK: no variables share bytes: not all threads are known to reach the barrier at line
KERNEL f_diverges() {
  keys[THREAD] = 1;
  if (THREAD < 64)
    sync();
  sums[THREAD] = 2;
}

// CHECK: in code that only some threads run
KERNEL g_has_no_room() {
  if (THREAD < 64) {
    keys[THREAD] = 1;
    sums[THREAD] = 2;
  }
}
