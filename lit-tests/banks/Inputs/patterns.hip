// A comment that ends a line gives that line's ways: exact, at least (>=), or why they are not known.
// A line without one has no finding. Every kernel is launched with a = 3 and n = 4,
// unless its finding assumes other values.
#include "banks.h"

#define CASE(threads, name) KERNEL EXACTLY(threads) name(const unsigned *table, unsigned a, unsigned n)
#define ARRAY(type, name, sizes) __shared__ type name sizes; KEEP(name)

// Strides and widths.
CASE(64, words) {
  ARRAY(unsigned, s, [4400]);
  USE(s[X]);
  USE(s[X * 2]);      // 2
  USE(s[X * 3]);
  USE(s[X * 12 + a]); // 4
  USE(s[X * 32]);     // 32
  USE(s[X * 33]);
  USE(s[4095 - X * 64]); // 32
}
CASE(64, shared_words) {
  ARRAY(unsigned, s, [2048]);
  USE(s[a * 32]);
  USE(s[X / 2]);
  USE(s[X / 32 * 32]);
  USE(s[X / 8 * 32]); // 4
  USE(s[X % 3 * 32]); // 3
}
CASE(64, doubles) {
  ARRAY(two, s, [2048]);
  USE(s[X]);
  USE(s[X * 2]);  // 2
  USE(s[X * 16]); // 16
  USE(s[X * 17]);
}
CASE(64, quads) {
  ARRAY(four, s, [2048]);
  USE(s[X]);
  USE(s[X * 2]); // 2
  USE(s[X * 8]); // 8
  // Lanes 0 to 3 are served with 20 to 23, and not with 4 to 7.
  USE(s[X % 4 + X / 4 % 2 * 8 + X / 8 * 16]); // 2
  USE(s[X % 4 + X / 16 % 2 * 4 + X / 4 * 8]);
}
CASE(64, wide_writes) {
  ARRAY(four, s, [2048]);
  s[X] = (four)X; KEEP(s);
  s[X * 4] = (four)X; KEEP(s); // 4
  s[X % 4 + X / 16 % 2 * 4 + X / 4 * 8] = (four)X; KEEP(s); // 2
}
CASE(64, narrow_writes) {
  ARRAY(unsigned, s, [2048]);
  s[X] = X; KEEP(s);
  s[X * 32] = X; KEEP(s); // >=32
  __hip_atomic_fetch_add(&s[X], 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
  __hip_atomic_fetch_add(&s[X * 8], 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP); // >=8
}
CASE(64, parts_of_words) {
  ARRAY(unsigned char, bytes, [8192]);
  ARRAY(unsigned short, halves, [4096]);
  USE((unsigned)bytes[X]);
  USE((unsigned)bytes[X * 4 + a]);
  USE((unsigned)bytes[X * 128]); // >=32
  USE((unsigned)halves[X * 2]);
  USE((unsigned)halves[X * 16]); // >=8
}

// The instruction is not the source's: four words become one read of 16 bytes, and two become a ds_read2.
CASE(64, merged) {
  __shared__ __attribute__((aligned(16))) unsigned s[4096]; KEEP(s);
  USE(s[X * 4] + s[X * 4 + 1] + s[X * 4 + 2] + s[X * 4 + 3]); KEEP(s);
  USE(s[X * 2] + s[X * 2 + 1]); KEEP(s);
  USE(s[X * 4] + s[X * 4 + 3]); KEEP(s); // 4
  USE(s[X] + s[X + 64]); KEEP(s);
}
struct Three { unsigned x, y, z; };
struct Loose { unsigned x, y; };
CASE(64, structures) {
  ARRAY(Three, threes, [64]);
  ARRAY(Loose, pairs, [64]);
  USE(threes[X].y);
  USE(pairs[X].y); // 2
}

// Blocks of several dimensions, whose shapes the settings give.
KERNEL transpose_32x8(const unsigned *table, unsigned a, unsigned n) {
  __shared__ unsigned tile[32][32];
  for (unsigned j = 0; j < 32; j += 8) tile[Y + j][X] = table[X];
  sync();
  for (unsigned j = 0; j < 32; j += 8) USE(tile[X][Y + j]); // 32
}
KERNEL padded_32x8(const unsigned *table, unsigned a, unsigned n) {
  __shared__ unsigned tile[32][33];
  for (unsigned j = 0; j < 32; j += 8) tile[Y + j][X] = table[X];
  sync();
  for (unsigned j = 0; j < 32; j += 8) USE(tile[X][Y + j]);
}
KERNEL swizzled_32x8(const unsigned *table, unsigned a, unsigned n) {
  ARRAY(unsigned, tile, [32][32]);
  ROLLED for (unsigned j = 0; j < 32; j += 8) USE(tile[X][(Y + j) ^ X]);
  USE(tile[X][a % 32 ^ X]);
  USE(tile[X][a % 32 ^ X % 8]); // 4
}
KERNEL transpose_16x16(const unsigned *table, unsigned a, unsigned n) {
  ARRAY(unsigned, tile, [16][16]);
  USE(tile[Y][X]);
  USE(tile[X][Y]); // 8
  USE(tile[Y][a]);
}
KERNEL cube_4x4x8(const unsigned *table, unsigned a, unsigned n) {
  ARRAY(unsigned, cube, [8][8][8]);
  USE(cube[Z][Y][X]); // 2
  USE(cube[X][Y][Z]); // 4
}
KERNEL sized_by_launch_16x8(const unsigned *table, unsigned a, unsigned n) {
  ARRAY(unsigned, s, [1024]);
  USE(s[Y * threads() + X]);
  USE(s[X * threads() + Y]); // 8
}

// Loops, and lanes that are switched off.
CASE(256, interleaved_reduction) {
  ARRAY(unsigned, s, [512]);
  ROLLED for (unsigned step = 1; step < 256; step *= 2)
    if (2 * step * X < 256) USE(s[2 * step * X]); // 8
}
CASE(256, sequential_reduction) {
  ARRAY(unsigned, s, [512]);
  ROLLED for (unsigned step = 128; step > 0; step /= 2)
    if (X < step) USE(s[X + step]);
}
CASE(256, divergent_reduction) {
  ARRAY(unsigned, s, [512]);
  ROLLED for (unsigned step = 1; step < 256; step *= 2)
    if (X % (2 * step) == 0) USE(s[X + step]);
}
CASE(64, nested_loops) {
  ARRAY(unsigned, s, [64][64]);
  ROLLED for (unsigned i = 0; i < n; ++i)
    ROLLED for (unsigned j = 0; j < n; ++j) {
      USE(s[X][i + j]); // 32
      USE(s[i + j][X]);
    }
}
CASE(64, guards) {
  ARRAY(unsigned, s, [2048]);
  if (X == 0) USE(s[X * 32]);
  if (X % 32 == 5) USE(s[X * 32 + 1]);
  if (X < 5) USE(s[X * 32 + 2]);  // 5
  if (X & 1) USE(s[X * 32 + 3]);  // 16
  if (a > 2) USE(s[X * 32 + 4]);  // 32
  if (X >= 2) return;
  USE(s[X * 32 + 5]); // 2
}
CASE(256, last_wave_alone) {
  ARRAY(unsigned, s, [2048]);
  if (X >= 192) USE(s[X * 8]); // 8
}

// Indices in vectors, as the vectorizers make them.
CASE(64, vectors) {
  ARRAY(unsigned, s, [4400]);
  four index = four{X, X + 1, 63 - X, a} * four{2, 3, 8, 32};
  ROLLED for (unsigned j = 0; j < n; ++j) {
    USE(s[index.x]); // 2
    USE(s[index.y]);
    USE(s[index.z]); // 8
    USE(s[index.w]);
    index += four{1, 2, 3, 4};
  }
}
CASE(64, shuffled_vectors) {
  ARRAY(unsigned, s, [4400]);
  four index = four{X, X, X, X} << four{0, 2, 0, 0};
  ROLLED for (unsigned j = 0; j < 2; ++j) {
    USE(s[index.x]); // 4
    index = index.yzwx ^ four{1, 2, 3, 4};
  }
}
CASE(64, loaded_vectors) {
  ARRAY(unsigned, s, [4400]);
  two index = ((const two *)table)[X] * two{1, 32};
  index.x = X * 4;
  ROLLED for (unsigned j = 0; j < n; ++j) {
    USE(s[index.x]); // 4
    USE(s[index.y]); // memory
    index += two{1, 2};
  }
}

// Callees, which one caller makes conflict and another does not.
static OUTLINED void fetch(const unsigned *row, unsigned index) {
  USE(row[index]); // >=4
}
static OUTLINED unsigned spread(unsigned index, unsigned by) { return index * by; }
static OUTLINED void own_variable(unsigned index) {
  ARRAY(unsigned, inner, [1024]);
  USE(inner[index]); // 4
}
CASE(64, calls) {
  ARRAY(unsigned, s, [2048]);
  fetch(s, X);
  fetch(s + a, X * 16);
  fetch(table, X * 4);
  USE(s[spread(X, 8)]); // 8
  USE(s[spread(X, 9)]);
  own_variable(X * 4);
}
CASE(64, harmless_calls) {
  ARRAY(unsigned, s, [2048]);
  fetch(s, X);
  fetch(table, X * 4);
  own_variable(X);
}

extern __shared__ unsigned given[];
CASE(64, dynamic) {
  ARRAY(unsigned, s, [100]);
  USE(s[X]);
  USE(given[X]);
  USE(given[X * 16 + a]); // 16
}

// What cannot be known.
CASE(64, from_memory) {
  ARRAY(unsigned, s, [2048]);
  USE(s[table[X] * 32]); // memory
  USE(s[table[a] + X * 2]); // 2
}
CASE(64, unknown_stride) {
  ARRAY(unsigned, s, [2048]);
  USE(s[X * n]); // index
}
CASE(64, unknown_lanes) {
  ARRAY(unsigned, s, [2048]);
  if (X < n) USE(s[X * 32]); // 32
  if (table[X] > 9) USE(s[X * 32 + 1]); // lanes
  if (X < n) USE(s[X]);
}
KERNEL unknown_shape(const unsigned *table, unsigned a, unsigned n) {
  ARRAY(unsigned, tile, [64][32]);
  USE(tile[X][Y]); // block
}
static OUTLINED void descend(const unsigned *s, unsigned index, unsigned depth) {
  if (depth) descend(s, index * 2, depth - 1);
  USE(s[index]); // call
}
CASE(64, recursion) {
  ARRAY(unsigned, s, [2048]);
  descend(s, X, n);
}
