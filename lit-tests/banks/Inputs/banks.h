// What the tests of bank conflicts need beyond device.h.
#pragma once

#include "../../machine/Inputs/device.h"

#define EXACTLY(n) __attribute__((amdgpu_flat_work_group_size(n, n)))
#define X __builtin_amdgcn_workitem_id_x()
#define Y __builtin_amdgcn_workitem_id_y()
#define Z __builtin_amdgcn_workitem_id_z()
#define ROLLED _Pragma("nounroll")

typedef unsigned two __attribute__((ext_vector_type(2)));
typedef unsigned four __attribute__((ext_vector_type(4)));

// Keeps a load whose value nothing needs, so that a test can read words that it never wrote.
#define USE(value) asm volatile("" ::"v"(value))
// Keeps the optimizer from seeing that an array is never written, or never read.
#define KEEP(array)                                                                                \
  asm volatile("" ::"v"((__attribute__((address_space(3))) void *)(array)) : "memory")
