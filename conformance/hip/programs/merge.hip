// rocPRIM's device-level merges, merge sorts and binary searches.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

constexpr size_t N = 6000;

template <class T> void search() {
  WITH_STORAGE(rocprim::lower_bound, runs<T>(N, 2), randoms<T>(N, N / 2), zeros<unsigned>(N), N, N);
  WITH_STORAGE(rocprim::binary_search, runs<T>(N, 2), randoms<T>(N, N), zeros<bool>(N), N, N);
}

void program() {
  // rocPRIM 5.3's merge writes past the storage that it asks for.
  size_t bytes = 4096;
  (void)rocprim::merge(zeros<char>(bytes), bytes, runs<int>(N, 2), runs<int>(N, 3), zeros<int>(2 * N), N, N);
  (void)rocprim::merge(zeros<char>(bytes), bytes, runs<double>(N, 2), runs<double>(N, 3), zeros<double>(2 * N), randoms<short>(N), randoms<short>(N), zeros<short>(2 * N), N, N);
  WITH_STORAGE(rocprim::merge_sort, randoms<float>(N, 100000), zeros<float>(N), N);
  WITH_STORAGE(rocprim::merge_sort, randoms<int64_t>(N, 3000), zeros<int64_t>(N), randoms<int>(N), zeros<int>(N), N, rocprim::greater<int64_t>());
  search<int>();
  search<double>();
}
