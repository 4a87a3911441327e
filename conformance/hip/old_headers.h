// Lets the headers of HIP 5.2 and rocPRIM 5.3 work with clang 22, ROCm 6's device libraries and gfx1100.

// They know RDNA only by the names of its first two generations.
#ifdef __GFX11__
#define __gfx1030__ 1
#endif

// ROCm 6's libraries lack these three functions.
#define __llvm_amdgcn_rcp_f16(x) ((_Float16)1 / (x))
#define __llvm_amdgcn_rcp_2f16(x) ((_Float16)1 / static_cast<__half2_raw>(x).data)
#include <hip/hip_runtime.h>

extern "C" __device__ inline __attribute__((always_inline)) void __atomic_work_item_fence(__cl_mem_fence_flags, __memory_order,
                                                                                          __memory_scope scope) {
  if (scope == __memory_scope_work_group) __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
  else __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}
