#include "../../../examples/overlay.hip"

using RadixSort = rocprim::block_radix_sort<int, Threads, 2>;
using WarpScan = rocprim::block_scan<int, Threads>;
using WarpReduce = rocprim::block_reduce<int, Threads>;

// The other algorithms, with every thread's result of each.
extern "C" __global__ __launch_bounds__(Threads) void stages(int *keys, int *sums, int *total) {
  __shared__ RadixSort::storage_type sort_storage;
  __shared__ WarpScan::storage_type scan_storage;
  __shared__ WarpReduce::storage_type reduce_storage;

  int mine[2] = {keys[2 * threadIdx.x], keys[2 * threadIdx.x + 1]}, value;
  RadixSort().sort(mine, sort_storage, 0, 12);
  keys[2 * threadIdx.x] = mine[0], keys[2 * threadIdx.x + 1] = mine[1];
  __syncthreads();
  WarpScan().exclusive_scan(mine[0], value, 7, scan_storage);
  sums[threadIdx.x] = value;
  __syncthreads();
  WarpReduce().reduce(mine[1], value, reduce_storage);
  if (threadIdx.x == 0)
    *total = value;
}
