// Instantiates rocPRIM's device-wide algorithms for three element types.
#include <hip/hip_runtime.h>
#include <rocprim/rocprim.hpp>

template <typename Key> struct Library {
  void *scratch;
  size_t bytes;
  Key *in, *out;
  unsigned *counts, *ranks, size;

  void sorts() {
    rocprim::radix_sort_keys(scratch, bytes, in, out, size);
    rocprim::radix_sort_pairs_desc(scratch, bytes, in, out, counts, ranks, size);
    rocprim::merge_sort(scratch, bytes, in, out, counts, ranks, size);
  }
  void scans() {
    rocprim::exclusive_scan(scratch, bytes, in, out, Key{}, size, rocprim::plus<Key>{});
    rocprim::reduce(scratch, bytes, in, out, size, rocprim::minimum<Key>{});
    rocprim::segmented_reduce(scratch, bytes, in, out, size, ranks, ranks + 1);
  }
  void filters() {
    rocprim::select(scratch, bytes, in, ranks, out, counts, size);
    rocprim::run_length_encode(scratch, bytes, in, size, out, ranks, counts);
    rocprim::histogram_range(scratch, bytes, in, size, counts, 65, out);
  }
};

template struct Library<unsigned>;
template struct Library<float>;
template struct Library<double>;
