// rocPRIM's device-level radix sort of segments.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

constexpr unsigned N = 9000, SEGMENTS = 10;

void program() {
  Segments segments(SEGMENTS, N);
  WITH_STORAGE(rocprim::segmented_radix_sort_keys, randoms<int>(N, 1 << 14), zeros<int>(N), N, SEGMENTS, segments.begins, segments.ends, 0, 14);
}
