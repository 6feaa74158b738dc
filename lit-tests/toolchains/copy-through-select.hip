// Stock tells the back end that a copy through a chosen pointer leaves both targets alone, which
// then forwards the stale 7. The result must be read from LDS after the copy.
// RUN: %{device} -O2 %{in_clang} -S %s -o - | FileCheck %s

// CHECK: {{^}}choose:
// CHECK: ds_write{{2?}}_b{{64|128}}
// CHECK: ds_read_b32 [[RESULT:v[0-9]+]],
// CHECK: global_store_dword {{v[0-9]+}}, [[RESULT]],

#include "hip.h"

struct Tile {
  int cells[12];
};

extern "C" __global__ void choose(int *result, bool useBack, int cell) {
  __shared__ Tile fresh, front, back;
  fresh.cells[cell] = 1;
  back.cells[cell] = 2;
  front.cells[0] = 7;
  *(useBack ? &back : &front) = fresh;
  *result = front.cells[0];
}
