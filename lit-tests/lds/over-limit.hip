// RUN: clang -x hip --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc --no-gpu-bundle-output \
// RUN:   -g -O1 -emit-llvm -c %s -o %t.bc
// RUN: not %lower -disable-output %t.bc 2>&1 | FileCheck %s

// CHECK: error: amdgpu-lower-module-lds: kernel @_Z5solvei [solve(int) at {{.*}}over-limit.hip:[[#@LINE+17]]] needs 72000 bytes of LDS, which exceeds the limit of 65536 for gfx90a:
// CHECK-NEXT: 40000 @{{.*}} [factor(int)::panel at {{.*}}over-limit.hip:[[#@LINE+6]]], through solve(int) -> step(int) -> factor(int)
// CHECK-NEXT: 32000 @{{.*}} [solve(int)::rows at {{.*}}], used by the kernel itself
// CHECK-NEXT: Save 6464 bytes
// CHECK-NOT: Stack dump

__attribute__((device, noinline)) void factor(int i) {
  __attribute__((shared)) volatile float panel[10000];
  panel[i] = 1;
}

__attribute__((device, noinline)) void step(int i) {
  factor(i);
  factor(i + 1);
}

// Both buffers are live at once.
__attribute__((global)) void solve(int i) {
  __attribute__((shared)) volatile float rows[8000];
  rows[i] = 1;
  step(i);
}
