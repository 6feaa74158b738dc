// rocPRIM's block sort, scan and reduce in turn, each with its own storage. With `overlay` the kernel
// takes as much LDS as the largest of the three.
#include <hip/hip_runtime.h>

// ROCm 5.2's half-precision header expects these from clang, which has since dropped them.
extern "C" __device__ _Float16 __llvm_amdgcn_rcp_f16(_Float16);
typedef _Float16 TwoHalves __attribute__((ext_vector_type(2)));
extern "C" __device__ TwoHalves __llvm_amdgcn_rcp_2f16(TwoHalves);

#include <rocprim/rocprim.hpp>

constexpr unsigned Threads = 256;
using Sort = rocprim::block_sort<int, Threads>;
using Scan = rocprim::block_scan<int, Threads, rocprim::block_scan_algorithm::reduce_then_scan>;
using Reduce = rocprim::block_reduce<int, Threads, rocprim::block_reduce_algorithm::raking_reduce>;

extern "C" __global__ __launch_bounds__(Threads) void sort_scan_reduce(const int *in, int *out) {
  __shared__ Sort::storage_type sort_storage;
  __shared__ Scan::storage_type scan_storage;
  __shared__ Reduce::storage_type reduce_storage;

  int value = in[blockIdx.x * Threads + threadIdx.x];
  Sort().sort(value, sort_storage);
  __syncthreads();
  Scan().inclusive_scan(value, value, scan_storage);
  __syncthreads();
  Reduce().reduce(value, value, reduce_storage);
  if (threadIdx.x == 0)
    out[blockIdx.x] = value;
}
