// A note names the user's line, not that of the header which it calls into.
// DEFINE: %{compile} = clang -x hip --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc \
// DEFINE:   --no-gpu-bundle-output -g -O1 -emit-llvm -c %s -o -
// DEFINE: %{notes} = %{overlay} -pass-remarks-missed=amdgpu-lower -disable-output 2>&1
// RUN: %{compile} | %{notes} | FileCheck %s
// RUN: %{compile} -DHOW=noinline | %{notes} | FileCheck %s
#include "Inputs/sync.h"

__attribute__((shared)) volatile int keys[4096], sums[4096];

// CHECK: fences around the barrier at line [[#@LINE+3]] of {{.*}}users-line.hip
__attribute__((global)) void k() {
  keys[__builtin_amdgcn_workitem_id_x()] = 1;
  header_barrier();
  sums[__builtin_amdgcn_workitem_id_x()] = 2;
}
