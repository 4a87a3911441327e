// rocPRIM's device-level reductions and transforms.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

constexpr size_t N = 20000;

template <class T, class Op> void reduce(T initial) { WITH_STORAGE(rocprim::reduce, randoms<T>(N), zeros<T>(1), initial, N, Op()); }

struct ArgMax {
  using Pair = rocprim::key_value_pair<int, float>;
  __host__ __device__ Pair operator()(const Pair &a, const Pair &b) const {
    return b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a;
  }
};

struct Product {
  __host__ __device__ double operator()(rocprim::tuple<float, float> pair) const { return rocprim::get<0>(pair) * rocprim::get<1>(pair); }
};

struct Saturate {
  float scale;
  __host__ __device__ uint8_t operator()(float a, float b) const { return fminf(fmaxf(scale * (a - b), 0), 255); }
};

template <class T> void reduce_segments() {
  Segments segments(12, N);
  WITH_STORAGE(rocprim::segmented_reduce, randoms<T>(N), zeros<T>(12), 12, segments.begins, segments.ends, rocprim::plus<T>(), T(0));
}

void program() {
  reduce<float, rocprim::plus<float>>(0);
  reduce<int64_t, rocprim::minimum<int64_t>>(50);
  reduce<uint8_t, rocprim::maximum<uint8_t>>(0);

  rocprim::arg_index_iterator<float *, int> indexed(randoms<float>(N, 5000));
  WITH_STORAGE(rocprim::reduce, indexed, zeros<ArgMax::Pair>(1), ArgMax::Pair(0, -1), N, ArgMax());

  auto pairs = rocprim::make_zip_iterator(rocprim::make_tuple(randoms<float>(N), randoms<float>(N)));
  WITH_STORAGE(rocprim::reduce, rocprim::make_transform_iterator(pairs, Product()), zeros<double>(1), 0.0, N, rocprim::plus<double>());

  reduce_segments<int>();
  reduce_segments<double>();
  (void)rocprim::transform(randoms<float>(N), randoms<float>(N), zeros<uint8_t>(N), N, Saturate{4});
  (void)rocprim::transform(pairs, zeros<double>(N), N, Product());
}
