// Kernels over rocPRIM's block primitives, each of which owns its __shared__ storage.
#include <hip/hip_runtime.h>
#include <rocprim/rocprim.hpp>

constexpr unsigned Threads = 256;

struct Total {
  __device__ __attribute__((noinline)) static int run(int x) {
    rocprim::block_reduce<int, Threads>{}.reduce(x, x);
    return x;
  }
};
struct Prefix {
  __device__ __attribute__((noinline)) static int run(int x) {
    rocprim::block_scan<int, Threads, rocprim::block_scan_algorithm::reduce_then_scan>{}
        .exclusive_scan(x, x, 0);
    return x;
  }
};
struct Bitonic {
  __device__ __attribute__((noinline)) static int run(int x) {
    rocprim::block_sort<int, Threads>{}.sort(x);
    return x;
  }
};
struct Radix {
  __device__ __attribute__((noinline)) static int run(int x) {
    int keys[16];
    for (int &key : keys)
      key = x *= 31;
    rocprim::block_radix_sort<int, Threads, 16>{}.sort(keys);
    return keys[0] ^ keys[15];
  }
};

template <typename... Steps> __global__ __launch_bounds__(Threads) void pipeline(int *data) {
  int x = data[threadIdx.x];
  ((x = Steps::run(x), __syncthreads()), ...);
  data[threadIdx.x] = x;
}

template __global__ void pipeline<Total>(int *);
template __global__ void pipeline<Prefix, Total>(int *);
template __global__ void pipeline<Bitonic, Prefix>(int *);
template __global__ void pipeline<Bitonic, Prefix, Total>(int *);
template __global__ void pipeline<Radix, Prefix>(int *);
template __global__ void pipeline<Radix, Bitonic, Total>(int *);
