// Each part describes its own functions and variables, and the linked DWARF is valid.
// RUN: clang -x hip --cuda-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O1 -g -emit-llvm -c %s -o %t.bc
// RUN: %linked %t.bc %t. 2 > %t.txt
// RUN: llvm-dis %t.0 -o - | FileCheck %s --check-prefix=FIRST --implicit-check-not=second_ --implicit-check-not=OnlySecond
// RUN: llvm-dis %t.1 -o - | FileCheck %s --check-prefix=SECOND --implicit-check-not=first_
// RUN: llvm-dwarfdump --verify --quiet %t.0.split.co
// RUN: llvm-dwarfdump --name=first_total --name=second_total --name=Color --name=first_tile --name=second_tile %t.0.split.co \
// RUN:   | grep -E 'DW_AT_(name|location)' | FileCheck %s --check-prefix=DWARF --implicit-check-not=DW_AT_name

// The pass borrows the compile unit's lists, and must put them back.
// RUN: %opt -mtriple=amdgcn-amd-amdhsa -passes=amdgpu-lower-module-lds %t.bc -o %t.lowered.bc
// RUN: opt -S %t.lowered.bc -o %t.before.ll
// RUN: %opt -passes='amdgpu-split-module<parts=2;out=%t.again>' -S %t.lowered.bc | cmp - %t.before.ll
// RUN: %linked %t.lowered.bc %t.lowered 2 > /dev/null
// RUN: llvm-dwarfdump --verify --quiet %t.lowered0.split.co

// FIRST-DAG: @amdgpu.rs.lds.anchor = {{.*}} !dbg
// FIRST-DAG: !DIGlobalVariable(name: "first_total"
// FIRST-DAG: !DIGlobalVariable(name: "first_tile"
// FIRST-DAG: !DISubprogram(name: "twice"
// SECOND-DAG: @amdgpu.rs.lds.anchor = {{.*}} !dbg
// SECOND-DAG: !DIGlobalVariable(name: "second_total"
// SECOND-DAG: !DIGlobalVariable(name: "second_tile"
// SECOND-DAG: !DISubprogram(name: "twice"
// SECOND-DAG: #dbg_value(float %

// DWARF-DAG: DW_AT_name ("first_total")
// DWARF-DAG: DW_AT_name ("first_tile")
// DWARF-DAG: DW_AT_name ("second_total")
// DWARF-DAG: DW_AT_name ("second_tile")
// DWARF-DAG: DW_AT_name ("Color")
// DWARF-DAG: DW_AT_location
// DWARF-DAG: DW_AT_location
// DWARF-DAG: DW_AT_location
// DWARF-DAG: DW_AT_location

#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

enum Color { red, green };
struct OnlySecond {
  float value;
};

__device__ float first_total;
__device__ OnlySecond second_total;

inline __device__ __attribute__((noinline)) float twice(float x) { return 2 * x; }

static __device__ __attribute__((noinline)) float first_stage(float x, int i) {
  __shared__ volatile float first_tile[64];
  first_tile[i] = x;
  return first_tile[63 - i];
}

extern "C" __global__ void first(float x, int i) { first_total = twice(first_stage(x, i)); }

extern "C" __global__ void second(float x, int i) {
  __shared__ volatile float second_tile[32];
  Color color = i ? red : green;
  float doubled = twice(x);
  second_tile[i] = doubled + color;
  second_total.value = second_tile[31 - i];
}
