// A little of everything that a flag for a GPU's back end might change.
#define DEVICE __attribute__((device))

DEVICE int zero, one = 1;
DEVICE __attribute__((noinline)) float helper(float *values, int at) { return values[at] / values[at + 1]; }

extern "C" __attribute__((global)) void kernel(float *out, double *wide, const float *in, int count) {
    __attribute__((shared)) float tile[64];
    const unsigned lane = __builtin_amdgcn_workitem_id_x();
    float own[8], sum = 0;
    for (int index = 0; index < count; index++) own[index & 7] = sum += in[index] * in[lane] + 1;
    tile[lane] = __builtin_fminf(__builtin_sqrtf(sum), 1);
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    __builtin_amdgcn_s_barrier();
    wide[lane] = wide[lane] * sum + zero++ + one++;
    __hip_atomic_fetch_add(out, helper(own, count) + tile[63 - lane], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    if (count == 3) __builtin_trap();
}
