// rocPRIM's device-level scans.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

constexpr size_t N = 15000;

/// x -> a x + b. Composition is associative, and does not commute.
struct Affine {
  unsigned a, b;
};

struct Compose {
  __host__ __device__ Affine operator()(Affine f, Affine g) const { return {f.a * g.a, f.b * g.a + g.b}; }
};

void program() {
  WITH_STORAGE(rocprim::inclusive_scan, randoms<int>(N), zeros<int>(N), N, rocprim::plus<int>());
  WITH_STORAGE(rocprim::inclusive_scan, randoms<int>(N), zeros<int>(N), 700, rocprim::plus<int>());
  WITH_STORAGE(rocprim::exclusive_scan, randoms<double>(N), zeros<double>(N), 0.0, N, rocprim::plus<double>());
  WITH_STORAGE(rocprim::exclusive_scan, randoms<double>(N), zeros<double>(N), 0.0, 700, rocprim::plus<double>());
  WITH_STORAGE(rocprim::inclusive_scan, reinterpret_cast<Affine *>(randoms<unsigned>(2 * N)), zeros<Affine>(N), N, Compose());

  Segments segments(8, N);
  WITH_STORAGE(rocprim::segmented_inclusive_scan, randoms<float>(N), zeros<float>(N), 8, segments.begins, segments.ends, rocprim::plus<float>());
  WITH_STORAGE(rocprim::segmented_exclusive_scan, randoms<short>(N), zeros<int>(N), 8, segments.begins, segments.ends, 0, rocprim::maximum<int>());
}
