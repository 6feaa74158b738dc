// OpenMP target regions, to be linked with the device runtime and its LDS.
#include <omp.h>

void scale(float *v, int n, float factor) {
#pragma omp target teams distribute parallel for map(v[ : n])
  for (int i = 0; i < n; ++i)
    v[i] *= factor;
}

float largest(const float *v, int n) {
  float top = 0;
#pragma omp target teams distribute parallel for reduction(max : top) map(to : v[ : n])
  for (int i = 0; i < n; ++i)
    top = v[i] > top ? v[i] : top;
  return top;
}

#pragma omp begin declare target
float stage[1024] __attribute__((loader_uninitialized));
#pragma omp allocate(stage) allocator(omp_pteam_mem_alloc)
#pragma omp end declare target

void mirror_rows(float *image, int rows) {
#pragma omp target teams distribute map(image[ : rows * 1024])
  for (int row = 0; row < rows; ++row) {
#pragma omp parallel for
    for (int x = 0; x < 1024; ++x)
      stage[x] = image[row * 1024 + x];
#pragma omp parallel for
    for (int x = 0; x < 1024; ++x)
      image[row * 1024 + x] = stage[1023 - x];
  }
}

void count(int *counter) {
#pragma omp target map(counter[ : 1])
  ++*counter;
}
