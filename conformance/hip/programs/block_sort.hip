// rocPRIM's block-level sorts.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

constexpr unsigned GROUPS = 2, N = GROUPS * 2048;

template <class Key, unsigned Lanes, unsigned Items> __global__ __launch_bounds__(Lanes) void radix_keys(Key *keys, unsigned bits) {
  Key own[Items];
  keys += blockIdx.x * Lanes * Items;
  rocprim::block_load_direct_blocked(threadIdx.x, keys, own);
  rocprim::block_radix_sort<Key, Lanes, Items>().sort_to_striped(own, 0, bits);
  rocprim::block_store_direct_striped<Lanes>(threadIdx.x, keys, own);
}

template <class Key, class Value, unsigned Lanes, unsigned Items> __global__ __launch_bounds__(Lanes) void radix_pairs(Key *keys, Value *values) {
  Key own_keys[Items];
  Value own_values[Items];
  unsigned first = blockIdx.x * Lanes * Items;
  rocprim::block_load_direct_blocked(threadIdx.x, keys + first, own_keys);
  rocprim::block_load_direct_blocked(threadIdx.x, values + first, own_values);
  rocprim::block_radix_sort<Key, Lanes, Items, Value>().sort_desc(own_keys, own_values);
  rocprim::block_store_direct_blocked(threadIdx.x, keys + first, own_keys);
  rocprim::block_store_direct_blocked(threadIdx.x, values + first, own_values);
}

template <class Key, unsigned Lanes> __global__ __launch_bounds__(Lanes) void bitonic_keys(Key *keys) {
  Key key = keys[blockIdx.x * Lanes + threadIdx.x];
  rocprim::block_sort<Key, Lanes>().sort(key);
  keys[blockIdx.x * Lanes + threadIdx.x] = key;
}

struct Point {
  int x, y;
};

struct Nearer {
  __device__ bool operator()(Point a, Point b) const { return a.x * a.x + a.y * a.y < b.x * b.x + b.y * b.y; }
};

__global__ __launch_bounds__(128) void bitonic_points(Point *points, float *weights) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  Point point = points[i];
  float weight = weights[i];
  rocprim::block_sort<Point, 128, 1, float>().sort(point, weight, Nearer());
  points[i] = point, weights[i] = weight;
}

void program() {
  radix_keys<unsigned, 256, 8><<<GROUPS, 256>>>(randoms<unsigned>(N, 1 << 20), 20);
  radix_keys<int8_t, 128, 4><<<GROUPS, 128>>>(randoms<int8_t>(N, 256), 8);
  radix_keys<int64_t, 64, 3><<<GROUPS, 64>>>(randoms<int64_t>(N, 1ll << 40), 40);
  radix_pairs<float, int, 256, 4><<<GROUPS, 256>>>(randoms<float>(N, 1 << 20), randoms<int>(N));
  radix_pairs<short, double, 128, 6><<<GROUPS, 128>>>(randoms<short>(N, 1 << 16), randoms<double>(N));
  radix_pairs<double, uint8_t, 192, 2><<<GROUPS, 192>>>(randoms<double>(N, 1 << 30), randoms<uint8_t>(N));
  bitonic_keys<float, 256><<<GROUPS, 256>>>(randoms<float>(N, 10000));
  bitonic_keys<uint64_t, 128><<<GROUPS, 128>>>(randoms<uint64_t>(N, 1ll << 40));
  bitonic_keys<short, 100><<<GROUPS, 100>>>(randoms<short>(N, 10000));
  bitonic_points<<<GROUPS, 128>>>(reinterpret_cast<Point *>(randoms<int>(N)), randoms<float>(N));
}
