// rocPRIM's device-level selections and partitions.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

constexpr size_t N = 12000;

template <class T> struct Below {
  T limit;
  __host__ __device__ bool operator()(T value) const { return value < limit; }
};

void program() {
  WITH_STORAGE(rocprim::select, randoms<float>(N), randoms<uint8_t>(N, 2), zeros<float>(N), zeros<unsigned>(1), N);
  WITH_STORAGE(rocprim::select, randoms<int64_t>(N), zeros<int64_t>(N), zeros<unsigned>(1), N, Below<int64_t>{20});
  WITH_STORAGE(rocprim::unique, runs<short>(N, 4), zeros<short>(N), zeros<unsigned>(1), N);
  WITH_STORAGE(rocprim::partition, randoms<int>(N), zeros<int>(N), zeros<unsigned>(1), N, Below<int>{60});
  WITH_STORAGE(rocprim::partition_three_way, randoms<double>(N), zeros<double>(N), zeros<double>(N), zeros<double>(N), zeros<unsigned>(2), N,
               Below<double>{30}, Below<double>{70});
}
