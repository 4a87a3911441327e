// rocPRIM's warp-level algorithms.
#include <rocprim/rocprim.hpp>
#include <rocprim/warp/warp_exchange.hpp>

#include "../arrays.h"

constexpr unsigned GROUPS = 4, LANES = 256, N = GROUPS * LANES;

template <class T, unsigned Width, class Op> __global__ __launch_bounds__(LANES) void reduce(const T *in, T *out) {
  using Reduce = rocprim::warp_reduce<T, Width>;
  __shared__ typename Reduce::storage_type storage[LANES / Width];
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  T result;
  Reduce().reduce(in[i], result, storage[threadIdx.x / Width], Op());
  if (threadIdx.x % Width == 0) out[i] = result;
}

template <class T> __global__ __launch_bounds__(LANES) void segmented_reduce(const T *in, const uint8_t *keys, T *out) {
  using Reduce = rocprim::warp_reduce<T, warpSize>;
  __shared__ typename Reduce::storage_type storage[LANES / warpSize];
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  bool head = keys[i] == 0;
  T result;
  Reduce().head_segmented_reduce(in[i], result, head, storage[threadIdx.x / warpSize]);
  if (head) out[i] = result;
}

template <class T, unsigned Width> __global__ __launch_bounds__(LANES) void scan(const T *in, T *inclusive, T *exclusive) {
  using Scan = rocprim::warp_scan<T, Width>;
  __shared__ typename Scan::storage_type storage[LANES / Width];
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  T with, without, total;
  Scan().scan(in[i], with, without, T(0), total, storage[threadIdx.x / Width]);
  inclusive[i] = with;
  exclusive[i] = total - without;
}

template <class Key, unsigned Width> __global__ __launch_bounds__(LANES) void sort_keys(Key *keys) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  Key key = keys[i];
  rocprim::warp_sort<Key, Width>().sort(key);
  keys[i] = key;
}

template <class Key, class Value, unsigned Items> __global__ __launch_bounds__(LANES) void sort_pairs(Key *keys, Value *values) {
  Key own_keys[Items];
  Value own_values[Items];
  unsigned first = blockIdx.x * LANES * Items;
  rocprim::block_load_direct_blocked(threadIdx.x, keys + first, own_keys);
  rocprim::block_load_direct_blocked(threadIdx.x, values + first, own_values);
  rocprim::warp_sort<Key, 32, Value>().sort(own_keys, own_values, rocprim::greater<Key>());
  rocprim::block_store_direct_blocked(threadIdx.x, keys + first, own_keys);
  rocprim::block_store_direct_blocked(threadIdx.x, values + first, own_values);
}

template <class T, unsigned Items, unsigned Width> __global__ __launch_bounds__(LANES) void transpose(T *data) {
  T items[Items], striped[Items];
  data += blockIdx.x * LANES * Items;
  rocprim::block_load_direct_blocked(threadIdx.x, data, items);
  rocprim::warp_exchange<T, Items, Width>().blocked_to_striped_shuffle(items, striped);
  rocprim::block_store_direct_blocked(threadIdx.x, data, striped);
}

template <class T, unsigned Width, class Op> void run_reduce() {
  reduce<T, Width, Op><<<GROUPS, LANES>>>(randoms<T>(N), zeros<T>(N));
}

template <class T, unsigned Width> void run_scan() { scan<T, Width><<<GROUPS, LANES>>>(randoms<T>(N), zeros<T>(N), zeros<T>(N)); }

void program() {
  run_reduce<int, warpSize, rocprim::plus<int>>();
  run_reduce<float, 16, rocprim::maximum<float>>();
  run_reduce<double, 32, rocprim::plus<double>>();
  run_reduce<uint8_t, 8, rocprim::minimum<uint8_t>>();
  segmented_reduce<<<GROUPS, LANES>>>(randoms<int>(N), randoms<uint8_t>(N, 7), zeros<int>(N));
  segmented_reduce<<<GROUPS, LANES>>>(randoms<double>(N), randoms<uint8_t>(N, 7), zeros<double>(N));
  run_scan<float, warpSize>();
  run_scan<int64_t, 32>();
  run_scan<short, 16>();
  sort_keys<int, warpSize><<<GROUPS, LANES>>>(randoms<int>(N, 10000));
  sort_keys<double, 16><<<GROUPS, LANES>>>(randoms<double>(N, 10000));
  sort_pairs<float, int, 4><<<GROUPS, LANES>>>(randoms<float>(4 * N, 10000), randoms<int>(4 * N));
  sort_pairs<uint16_t, int64_t, 2><<<GROUPS, LANES>>>(randoms<uint16_t>(2 * N, 10000), randoms<int64_t>(2 * N));
  transpose<int, 4, 16><<<GROUPS, LANES>>>(randoms<int>(4 * N));
  transpose<double, 2, 32><<<GROUPS, LANES>>>(randoms<double>(2 * N));
}
