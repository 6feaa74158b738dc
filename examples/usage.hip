// Kernels that run into different limits, for a look at the resource report.

#include "block.hip"

// Each thread of a 16 x 16 block sums Tile x Tile entries of c = a b, for n x n matrices.
template <typename T, int Tile, int Depth>
__global__ __launch_bounds__(256) void multiply(T *a, T *b, T *c, int n) {
  __shared__ T left[Depth][16 * Tile];
  __shared__ T right[Depth][16 * Tile];
  const int x = threadIdx.x % 16 * Tile, y = threadIdx.x / 16 * Tile;
  const int row = blockIdx.y * 16 * Tile, column = blockIdx.x * 16 * Tile;
  T sums[Tile][Tile] = {};
  for (int start = 0; start < n; start += Depth) {
    for (int i = threadIdx.x; i < Depth * 16 * Tile; i += 256) {
      const int k = i / (16 * Tile), along = i % (16 * Tile);
      left[k][along] = a[(row + along) * n + start + k];
      right[k][along] = b[(start + k) * n + column + along];
    }
    __syncthreads();
#pragma nounroll
    for (int k = 0; k < Depth; ++k)
#pragma unroll
      for (int i = 0; i < Tile * Tile; ++i)
        sums[i / Tile][i % Tile] += left[k][y + i / Tile] * right[k][x + i % Tile];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < Tile * Tile; ++i)
    c[(row + y + i / Tile) * n + column + x + i % Tile] = sums[i / Tile][i % Tile];
}

template __global__ void multiply<float, 2, 16>(float *, float *, float *, int);
template __global__ void multiply<float, 8, 8>(float *, float *, float *, int);
template __global__ void multiply<double, 4, 32>(double *, double *, double *, int);

// Of at most 81 values.
BLOCK_FUNCTION float median(const float *values, int count) {
  float sorted[81];
  for (int i = 0; i < count; ++i) {
    int place = i;
    for (; place && sorted[place - 1] > values[i]; --place)
      sorted[place] = sorted[place - 1];
    sorted[place] = values[i];
  }
  return sorted[count / 2];
}

constexpr int PaddedRow = BlockSize + 8;

// The median of the square of pixels, at most 9 x 9, that begins in this thread's column.
BLOCK_FUNCTION float localMedian(const float *image, int side) {
  __shared__ float rows[9][PaddedRow];
  for (int i = threadIdx.x; i < side * PaddedRow; i += BlockSize)
    rows[i / PaddedRow][i % PaddedRow] = image[i];
  __syncthreads();
  float window[81];
  for (int i = 0; i < side * side; ++i)
    window[i] = rows[i / side][threadIdx.x + i % side];
  return median(window, side * side);
}

// The entropy of each row after a median filter.
__global__ __launch_bounds__(256) void denoise(float *image, float *bits, int side) {
  const float smooth = localMedian(image + blockIdx.x * PaddedRow, side);
  bits[blockIdx.x] = blockSum(log2f(float(BlockSize) / blockBinCount(smooth))) / BlockSize;
}

__global__ __launch_bounds__(256) void sortRows(float *rows) {
  float &mine = rows[blockIdx.x * BlockSize + threadIdx.x];
  mine = blockSort(mine);
}

static BLOCK_FUNCTION float first(const float *values, int) { return values[0]; }

// Summarizes each run of values in the way that `method` picks.
__global__ void summarize(float *values, float *out, int count, int method) {
  static constexpr float (*Methods[])(const float *, int) = {first, median};
  const int run = blockIdx.x * blockDim.x + threadIdx.x;
  out[run] = Methods[method](values + run * count, count);
}
