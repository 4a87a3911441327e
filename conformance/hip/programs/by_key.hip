// rocPRIM's device-level algorithms on runs of equal keys.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

// Whole tiles: after a partial one, reduce_by_key stores a sum of items that it never loaded.
constexpr size_t N = 10240;

template <class Key, class Value> void reduce_by_key() {
  WITH_STORAGE(rocprim::reduce_by_key, runs<Key>(N, 9), randoms<Value>(N), N, zeros<Key>(N), zeros<Value>(N), zeros<unsigned>(1));
}

void program() {
  reduce_by_key<int, float>();
  reduce_by_key<int64_t, int64_t>();
  WITH_STORAGE(rocprim::run_length_encode, runs<short>(N, 5), N, zeros<short>(N), zeros<unsigned>(N), zeros<unsigned>(1));
  WITH_STORAGE(rocprim::inclusive_scan_by_key, runs<int>(N, 20), randoms<int>(N), zeros<int>(N), N);
  WITH_STORAGE(rocprim::adjacent_difference, runs<float>(N, 2), zeros<float>(N), N);
  WITH_STORAGE(rocprim::adjacent_difference_right_inplace, runs<int64_t>(N, 2), N);
}
