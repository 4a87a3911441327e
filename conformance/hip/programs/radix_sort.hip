// rocPRIM's device-level radix sorts. The size decides between one group, merging, and passes over digits.
#include <rocprim/rocprim.hpp>

#include "../arrays.h"

template <class Key, class Value> void sort_pairs(size_t count, unsigned bits) {
  WITH_STORAGE(rocprim::radix_sort_pairs, randoms<Key>(count, 1 << bits), zeros<Key>(count), randoms<Value>(count), zeros<Value>(count), count, 0, bits);
}

/// As the default, but with passes over digits from a small size on.
using Config = rocprim::radix_sort_config<7, 6, rocprim::kernel_config<256, 2>, rocprim::kernel_config<256, 10>, rocprim::kernel_config<256, 10>,
                                          rocprim::kernel_config<1024, 1>, 8>;

template <class Key> void sort_keys(size_t count, unsigned bits) {
  WITH_STORAGE(rocprim::radix_sort_keys<Config>, randoms<Key>(count, 1 << bits), zeros<Key>(count), count, 0, bits);
}

void program() {
  for (size_t count : {900, 7000, 22000}) sort_keys<unsigned>(count, 13);
  for (size_t count : {900, 7000}) sort_pairs<uint16_t, float>(count, 12);
}
