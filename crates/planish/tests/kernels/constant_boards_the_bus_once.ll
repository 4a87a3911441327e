; The first and the last source share one SGPR, even if the selector has forgotten its move by the time of the last.
; only gfx9
; buffer i32 0 -> 25246
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %sum = call i32 @llvm.amdgcn.sdot4(i32 25219, i32 -4194305, i32 25219, i1 true)
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
