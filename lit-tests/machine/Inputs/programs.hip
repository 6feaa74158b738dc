#include "device.h"

#ifdef __CLANG_RDC__
extern __device__ int launches, *cursor;
__device__ int reverse(int), rotate(int), total(int);
extern "C" __device__ int exchange(int);
#else
#include "library.hip"
#endif

using Step = int (*)(int);

__constant__ int Primes[] = {2, 3, 5, 7, 11};
__device__ Step chosen;

static __device__ int &mine(int *data) { return data[group() * threads() + thread()]; }

KERNEL calls(int *data) {
  __shared__ char own[3];
  if (thread() < 3)
    own[thread()] = Primes[thread() + 2];
  const int value = rotate(reverse(mine(data)));
  mine(data) = value + own[thread() % 3];
}

KERNEL aliased(int *data) { mine(data) = exchange(reverse(mine(data))) + total(1); }

static OUTLINED int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static OUTLINED int odd(int value, int depth);
static OUTLINED int even(int value, int depth) { return depth ? 2 * odd(reverse(value), depth - 1) : value; }
static OUTLINED int odd(int value, int depth) { return depth ? even(rotate(value), depth - 1) ^ 5 : value; }

KERNEL recursion(int *data, int depth) { mine(data) = even(mine(data), depth) + fibonacci(thread() % 7); }

KERNEL table(int *data, int index) {
  static constexpr Step Steps[] = {reverse, rotate, total};
  mine(data) = Steps[index](mine(data));
}

// One kernel takes an address, and a later one calls it.
KERNEL choose(int wantsTotal) { chosen = wantsTotal ? total : rotate; }
KERNEL callChosen(int *data) { mine(data) = chosen(mine(data)); }
KERNEL isChosen(int *answer) { *answer = chosen == total; }

struct Shape {
  virtual __device__ int area(int) const { return 0; }
};
struct Square : Shape {
  OUTLINED int area(int side) const override { return side * side; }
};
struct Strip : Shape {
  int width = 3;
  OUTLINED int area(int side) const override { return side * width; }
};

// The lanes of one wave call different functions.
KERNEL virtuals(int *data) {
  const Square square;
  const Strip strip;
  const Shape *volatile shape = thread() % 3 ? static_cast<const Shape *>(&square) : &strip;
  mine(data) = shape->area(mine(data));
}

KERNEL count(int prime) { *cursor++ = launches += Primes[prime]; }
