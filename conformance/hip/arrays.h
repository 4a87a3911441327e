// Device arrays for the programs. Each program defines `program`, which launches its kernels.
#pragma once
#include <cstdint>
#include <cstdlib>
#include <type_traits>

/// Zeroed device memory. The type is numpy's name for its elements.
void *allocate(size_t bytes, const char *type);

/// Floats are compared within a tolerance, and all else by the byte.
template <class T> T *zeros(size_t count) {
  const char *type = std::is_same_v<T, float> ? "float32" : std::is_same_v<T, double> ? "float64" : "uint8";
  return static_cast<T *>(allocate(count * sizeof(T), type));
}

template <class T, class F> T *tabulate(size_t count, F element) {
  T *array = zeros<T>(count);
  for (size_t i = 0; i < count; i++) array[i] = static_cast<T>(element(i));
  return array;
}

inline uint64_t random_below(uint64_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 16) % limit;
}

/// Whole numbers, so that a sum of small floats is the same in any order.
template <class T> T *randoms(size_t count, uint64_t limit = 100) {
  return tabulate<T>(count, [&](size_t) { return random_below(limit); });
}

/// Sorted, in runs of equal values whose mean length is `run`.
template <class T> T *runs(size_t count, uint64_t run) {
  uint64_t value = 0;
  return tabulate<T>(count, [&](size_t) { return value += random_below(run) == 0; });
}

/// Bounds of segments that grow longer, and together cover `items`.
struct Segments {
  unsigned count, *begins, *ends;

  Segments(unsigned count, size_t items) : count(count) {
    auto bound = [&](size_t i) { return items * i * i * i / (count * count * count); };
    begins = tabulate<unsigned>(count, bound);
    ends = tabulate<unsigned>(count, [&](size_t i) { return bound(i + 1); });
  }
};

/// A device-level algorithm is called twice: to learn how much storage it needs, and with that storage.
#define WITH_STORAGE(algorithm, ...)                                                                                   \
  do {                                                                                                                 \
    size_t bytes = 0;                                                                                                  \
    if (algorithm(nullptr, bytes, __VA_ARGS__) || algorithm(zeros<char>(bytes), bytes, __VA_ARGS__)) std::abort();     \
  } while (0)
