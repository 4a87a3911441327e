kernel void fill(global float *out, float value) {
    out[__builtin_amdgcn_workitem_id_x()] = value;
}
