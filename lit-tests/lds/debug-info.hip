// A variable with one address keeps a DWARF location, and no symbol is left undefined.
// RUN: clang -x hip --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc --no-gpu-bundle-output \
// RUN:   -g -O1 -emit-llvm -c %s -o %t.bc
// RUN: %lower %t.bc | llc -mcpu=gfx90a -filetype=obj -o %t.o
// RUN: ld.lld -shared --no-undefined %t.o -o %t.hsaco
// RUN: llvm-dwarfdump --verify %t.hsaco
// RUN: llvm-dwarfdump --name=tile %t.hsaco | FileCheck %s --check-prefix=AT -DOFFSET=0x0
// RUN: llvm-dwarfdump --name=count %t.hsaco | FileCheck %s --check-prefix=AT -DOFFSET=0x100
// RUN: llvm-dwarfdump --name=roaming %t.hsaco | FileCheck %s --check-prefix=NOWHERE
// AT: DW_AT_location {{.*}}, DW_OP_lit0, DW_OP_mul, DW_OP_plus_uconst [[OFFSET]], DW_OP_lit{{[23]}}, DW_OP_swap, DW_OP_xderef)
// NOWHERE: DW_AT_name ("roaming")
// NOWHERE-NOT: DW_AT_location

__attribute__((shared)) volatile int roaming;

__attribute__((device, noinline)) void fill(int i) {
  __attribute__((shared)) volatile int tile[64];
  tile[i] = i;
}

__attribute__((global)) void first(int i) {
  __attribute__((shared)) volatile long count;
  fill(i);
  count = roaming;
}

__attribute__((global)) void second() { roaming = 1; }
