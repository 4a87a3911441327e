// rocPRIM's device-level histograms. Few bins are counted in LDS, and many in global memory.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

constexpr unsigned N = 12000;

void program() {
  for (unsigned bins : {100, 4000}) {
    WITH_STORAGE(rocprim::histogram_even, randoms<float>(N, 5000), N, zeros<unsigned>(bins), bins + 1, 0.0f, 4000.0f);
    WITH_STORAGE(rocprim::histogram_even, randoms<int>(N, 15000), N, zeros<unsigned>(bins), bins + 1, 0, 12000);
    double *levels = tabulate<double>(bins + 1, [](size_t i) { return i * i; });
    WITH_STORAGE(rocprim::histogram_range, randoms<double>(N, bins * bins), N, zeros<unsigned>(bins), bins + 1, levels);
  }

  unsigned *colours[3] = {zeros<unsigned>(256), zeros<unsigned>(64), zeros<unsigned>(32)}, levels[3] = {257, 65, 33};
  int lower[3] = {0, 0, 0}, upper[3] = {256, 256, 256};
  WITH_STORAGE((rocprim::multi_histogram_even<4, 3>), randoms<uint8_t>(4 * N, 256), N, colours, levels, lower, upper);
}
