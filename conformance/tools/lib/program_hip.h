// What the programs of program_hip.py are written with. They define LANES, ROW, ROWS and SHARED_WORDS first.
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))
#define ALIASING __attribute__((may_alias))
typedef unsigned char u8;
typedef unsigned short u16 ALIASING;
typedef unsigned u32 ALIASING;
typedef unsigned long u64;
typedef u32 u32x2 __attribute__((ext_vector_type(2))) ALIASING;
typedef u32 u32x4 __attribute__((ext_vector_type(4))) ALIASING;
typedef _Float16 f16x2 __attribute__((ext_vector_type(2)));

struct alignas(16) ALIASING Row { u8 bytes[ROW]; };
template <int N> struct Results { u32 words[N]; };

static SHARED Row shared_rows[LANES][ROWS];
static SHARED u32 shared_totals[LANES];
DEVICE u32 global_totals[SHARED_WORDS];

static inline DEVICE u32 lane() { return __builtin_amdgcn_workitem_id_x(); }
static inline DEVICE u32 sum(u32x2 a) { return a.x + a.y; }
static inline DEVICE u32 sum(u32x4 a) { return sum(a.lo + a.hi); }
template <class T> static DEVICE T small(u32 word) { return T(word & 15) / 2 - 4; }
static inline DEVICE float magnitude(float a) { return __builtin_fabsf(a); }
static inline DEVICE _Float16 magnitude(_Float16 a) { return __builtin_fabsf16(a); }
static inline DEVICE float clamp(float a) { return __builtin_fminf(__builtin_fmaxf(a, 0), 1); }

static inline DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define UPDATE(op, p, value, ordering) __scoped_atomic_##op(p, value, ordering, __MEMORY_SCOPE_DEVICE)
template <class T> static DEVICE T compare_exchange(T *p, T value, int ordering) {
  T guess = *p ^ (value & 1);
  __atomic_compare_exchange_n(p, &guess, value, false, ordering, __ATOMIC_RELAXED);
  return guess;
}
static inline DEVICE void take_ticket(u32 *pair) {
  u32 ticket = UPDATE(fetch_add, pair, 1, __ATOMIC_RELAXED);
  UPDATE(fetch_add, pair + 1, ticket * ticket, __ATOMIC_RELAXED);
}

#define WAVE(name) static inline DEVICE u32 wave_##name(u32 value, u32 other)
static inline DEVICE u64 votes(bool vote) { return __builtin_amdgcn_ballot_w64(vote); }
static inline DEVICE u32 rank(u64 mask) { return __builtin_amdgcn_mbcnt_hi(mask >> 32, __builtin_amdgcn_mbcnt_lo(mask, 0)); }
WAVE(ballot) { u64 mask = votes(value & 1); return mask + 3 * (mask >> 32); }
WAVE(rank) { return rank(votes(value & 1)); }
WAVE(first) { return __builtin_amdgcn_readfirstlane(value); }
WAVE(last) { return __builtin_amdgcn_readlane(value, 63 - __builtin_clzl(votes(true))); }
WAVE(shift) { return __builtin_amdgcn_update_dpp(other, value, 0x111, 15, 15, false); }
WAVE(swap) { return __builtin_amdgcn_update_dpp(0u, value, 0xb1, 15, 15, false) + other; }
WAVE(reduce_add) { return __builtin_amdgcn_wave_reduce_add_u32(value, 0); }
WAVE(reduce_umax) { return __builtin_amdgcn_wave_reduce_max_u32(value, 0); }
WAVE(reduce_xor) { return __builtin_amdgcn_wave_reduce_xor_b32(value, 0); }
WAVE(permute) {
  u32 source = (rank(~0ul) & 32) | (other & 31), moved = __builtin_amdgcn_ds_bpermute(4 * source, value);
  return votes(true) >> source & 1 ? moved : 0;
}

static DEVICE Results<1> kernel(Row *rows, u32 scalar, u32 lane);

extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, LANES))) void test(Row *all, u32 *totals, u32 scalar) {
  Row *rows = all + ROWS * lane(), *own = shared_rows[lane()];
  for (int number = 0; number < ROWS; number++) own[number] = rows[number];
  shared_totals[lane()] = 0;
  barrier();
  u32 result = kernel(rows, scalar, lane()).words[0];
  *(u32 *)rows = result;
  for (int at = 0; at < ROWS * ROW / 16; at++) ((u32x4 *)rows)[at] += ((u32x4 *)own)[at];
  barrier();
  if (lane() < SHARED_WORDS) {
    totals[lane()] = __atomic_load_n(global_totals + lane(), __ATOMIC_RELAXED);
    totals[SHARED_WORDS + lane()] = shared_totals[lane()];
  }
}
