// rocPRIM's block-level algorithms, other than sorts.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

using rocprim::block_histogram_algorithm, rocprim::block_reduce_algorithm, rocprim::block_scan_algorithm;
using rocprim::block_load_method, rocprim::block_store_method;

constexpr unsigned GROUPS = 3, LANES = 256;

template <class T, unsigned Items, block_reduce_algorithm How> __global__ __launch_bounds__(LANES) void reduce(const T *in, T *out) {
  using Reduce = rocprim::block_reduce<T, LANES, How>;
  __shared__ typename Reduce::storage_type storage;
  T items[Items], sum;
  rocprim::block_load_direct_striped<LANES>(threadIdx.x, in + blockIdx.x * LANES * Items, items);
  Reduce().reduce(items, sum, storage, rocprim::plus<T>());
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

/// One group scans a whole row, tile by tile.
template <class T, unsigned Items, block_scan_algorithm How>
__global__ __launch_bounds__(LANES) void scan_rows(const T *in, T *out, unsigned length) {
  using Load = rocprim::block_load<T, LANES, Items, block_load_method::block_load_transpose>;
  using Scan = rocprim::block_scan<T, LANES, How>;
  using Store = rocprim::block_store<T, LANES, Items, block_store_method::block_store_transpose>;
  __shared__ union {
    typename Load::storage_type load;
    typename Scan::storage_type scan;
    typename Store::storage_type store;
  } storage;
  T carried = 0;
  auto carry = [&](T tile) {
    T before = carried;
    carried += tile;
    return before;
  };
  for (unsigned done = 0; done < length; done += LANES * Items) {
    unsigned first = blockIdx.x * length + done, valid = rocprim::min(length - done, LANES * Items);
    T items[Items];
    Load().load(in + first, items, valid, T(0), storage.load);
    __syncthreads();
    Scan().inclusive_scan(items, items, storage.scan, carry, rocprim::plus<T>());
    __syncthreads();
    Store().store(out + first, items, valid, storage.store);
    __syncthreads();
  }
}

template <class T, unsigned Items, block_load_method In, block_store_method Out>
__global__ __launch_bounds__(LANES) void copy(T *in, T *out) {
  T items[Items];
  rocprim::block_load<T, LANES, Items, In>().load(in + blockIdx.x * LANES * Items, items);
  rocprim::block_store<T, LANES, Items, Out>().store(out + blockIdx.x * LANES * Items, items);
}

template <class T, unsigned Items> __global__ __launch_bounds__(LANES) void flag_runs(const T *in, uint8_t *out) {
  T items[Items];
  bool heads[Items], tails[Items];
  unsigned first = blockIdx.x * LANES * Items;
  rocprim::block_load_direct_blocked(threadIdx.x, in + first, items);
  rocprim::block_discontinuity<T, LANES>().flag_heads_and_tails(heads, tails, items, rocprim::not_equal_to<T>());
  for (unsigned i = 0; i < Items; i++) out[first + threadIdx.x * Items + i] = heads[i] + 2 * tails[i];
}

template <class T, unsigned Items> __global__ __launch_bounds__(LANES) void scatter(T *data) {
  T items[Items];
  unsigned ranks[Items];
  data += blockIdx.x * LANES * Items;
  rocprim::block_load_direct_blocked(threadIdx.x, data, items);
  for (unsigned i = 0; i < Items; i++) ranks[i] = (threadIdx.x * Items + i) * 37 % (LANES * Items);
  rocprim::block_exchange<T, LANES, Items>().scatter_to_striped(items, items, ranks);
  rocprim::block_store_direct_striped<LANES>(threadIdx.x, data, items);
}

template <class T, unsigned Items, block_histogram_algorithm How>
__global__ __launch_bounds__(LANES) void histogram(const T *in, unsigned *out) {
  __shared__ unsigned bins[LANES];
  T items[Items];
  rocprim::block_load_direct_blocked(threadIdx.x, in + blockIdx.x * LANES * Items, items);
  rocprim::block_histogram<T, LANES, Items, LANES, How>().histogram(items, bins);
  __syncthreads();
  out[blockIdx.x * LANES + threadIdx.x] = bins[threadIdx.x];
}

constexpr unsigned N = GROUPS * LANES * 16, ROW = 3000;

template <class T, class... More> void run(void (*kernel)(const T *, T *, More...), More... more) {
  kernel<<<GROUPS, LANES>>>(randoms<T>(N), zeros<T>(N), more...);
}

template <class T, unsigned Items, block_load_method In, block_store_method Out> void run_copy() {
  copy<T, Items, In, Out><<<GROUPS, LANES>>>(randoms<T>(N), zeros<T>(N));
}

void program() {
  run(reduce<float, 8, block_reduce_algorithm::using_warp_reduce>);
  run(reduce<int64_t, 4, block_reduce_algorithm::raking_reduce>);
  run(reduce<short, 11, block_reduce_algorithm::raking_reduce_commutative_only>);
  run(scan_rows<int, 4, block_scan_algorithm::using_warp_scan>, ROW);
  run(scan_rows<double, 3, block_scan_algorithm::reduce_then_scan>, ROW);
  run(scan_rows<float, 8, block_scan_algorithm::reduce_then_scan>, ROW);
  run(scan_rows<uint8_t, 8, block_scan_algorithm::using_warp_scan>, ROW);
  run_copy<float, 8, block_load_method::block_load_vectorize, block_store_method::block_store_warp_transpose>();
  run_copy<uint8_t, 16, block_load_method::block_load_warp_transpose, block_store_method::block_store_vectorize>();
  run_copy<double, 5, block_load_method::block_load_transpose, block_store_method::block_store_direct>();
  flag_runs<int, 8><<<GROUPS, LANES>>>(runs<int>(N, 3), zeros<uint8_t>(N));
  flag_runs<double, 3><<<GROUPS, LANES>>>(runs<double>(N, 3), zeros<uint8_t>(N));
  scatter<short, 8><<<GROUPS, LANES>>>(randoms<short>(N));
  scatter<int64_t, 3><<<GROUPS, LANES>>>(randoms<int64_t>(N));
  histogram<uint8_t, 8, block_histogram_algorithm::using_atomic><<<GROUPS, LANES>>>(randoms<uint8_t>(N, 256), zeros<unsigned>(N));
  histogram<unsigned, 4, block_histogram_algorithm::using_sort><<<GROUPS, LANES>>>(randoms<unsigned>(N, 256), zeros<unsigned>(N));
}
