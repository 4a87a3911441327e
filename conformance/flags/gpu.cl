// For the flags of OpenCL and of RDNA.
global int zero;

kernel void scale(global float *out, global const float *in, local float *tile, float factor) {
    const unsigned lane = __builtin_amdgcn_workitem_id_x();
    tile[lane] = __builtin_fminf(in[lane] * factor + 1, 2);
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    __builtin_amdgcn_s_barrier();
    out[lane] = tile[31 - lane] / factor + zero++;
}
