// rocRAND's generators and distributions.
#include <rocrand/rocrand_kernel.h>

#include "../arrays.h"

constexpr unsigned GROUPS = 2, LANES = 64, THREADS = GROUPS * LANES, DRAWS = 8;

template <class State> __device__ void seed(State *state, uint64_t key, unsigned thread, const unsigned *) { rocrand_init(key, thread, 5, state); }

__device__ void seed(rocrand_state_sobol32 *state, uint64_t, unsigned thread, const unsigned *directions) {
  rocrand_init(directions, 1 + thread * DRAWS, state);
}

#define DISTRIBUTION(Name, Result, draw)                                                                               \
  struct Name {                                                                                                        \
    using Type = Result;                                                                                               \
    template <class State> __device__ Result operator()(State *state) const { return draw; }                           \
  }

DISTRIBUTION(Bits, unsigned, rocrand(state));
DISTRIBUTION(Uniform, float, rocrand_uniform(state));
DISTRIBUTION(UniformDouble, double, rocrand_uniform_double(state));
DISTRIBUTION(Normal, float, rocrand_normal(state));
DISTRIBUTION(NormalDouble, double, rocrand_normal_double(state));
DISTRIBUTION(LogNormal, float, rocrand_log_normal(state, 0.5f, 0.25f));
DISTRIBUTION(LogNormalDouble, double, rocrand_log_normal_double(state, 0.5, 0.25));
DISTRIBUTION(Poisson, unsigned, rocrand_poisson(state, 3 + threadIdx.x * 2.5));

template <class State, class Distribution>
__global__ __launch_bounds__(LANES) void generate(typename Distribution::Type *out, unsigned count, uint64_t key, const unsigned *directions) {
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  State state;
  seed(&state, key, thread, directions);
  for (unsigned i = thread; i < count; i += gridDim.x * blockDim.x) out[i] = Distribution()(&state);
}

template <class State, class... Distributions> void run() {
  const unsigned *directions = tabulate<unsigned>(32, [](size_t bit) { return (2 * random_below(1u << bit) + 1) << (31 - bit); });
  ((generate<State, Distributions><<<GROUPS, LANES>>>(zeros<typename Distributions::Type>(THREADS * DRAWS), THREADS * DRAWS, 42, directions)), ...);
}

__global__ void dropout(const float4 *in, float4 *out, unsigned count, float keep, uint64_t key) {
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  rocrand_state_philox4x32_10 state;
  rocrand_init(key, thread, 0, &state);
  for (unsigned i = thread; i < count; i += gridDim.x * blockDim.x) {
    float4 draw = rocrand_uniform4(&state);
    out[i] = in[i] * float4(draw.x < keep, draw.y < keep, draw.z < keep, draw.w < keep) / keep;
  }
}

/// Monte Carlo paths of a price.
__global__ void walk(float *out, unsigned steps, float drift, float volatility, uint64_t key) {
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  rocrand_state_philox4x32_10 state;
  rocrand_init(key, thread, 0, &state);
  float price = 100;
  for (unsigned step = 0; step < steps; step += 2) {
    float2 shock = rocrand_normal2(&state);
    price *= expf(drift + volatility * shock.x) * expf(drift + volatility * shock.y);
  }
  out[thread] = price;
}

void program() {
  run<rocrand_state_philox4x32_10, Bits, Uniform, NormalDouble, LogNormal, Poisson>();
  run<rocrand_state_xorwow, Bits, UniformDouble, Normal, Poisson>();
  run<rocrand_state_mrg32k3a, Bits, Uniform, Normal, LogNormalDouble>();
  run<rocrand_state_sobol32, Uniform, Normal, NormalDouble>();
  constexpr unsigned N = THREADS * DRAWS;
  dropout<<<GROUPS, LANES>>>(reinterpret_cast<float4 *>(randoms<float>(4 * N)), reinterpret_cast<float4 *>(zeros<float>(4 * N)), N, 0.8f, 7);
  walk<<<GROUPS, LANES>>>(zeros<float>(THREADS), 16, 0.001f, 0.02f, 7);
}
