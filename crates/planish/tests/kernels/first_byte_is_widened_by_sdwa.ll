; gfx942 converts an 8-bit float reliably only with SDWA. Its 0x40 is 1.
; only gfx942
; buffer i32 0x1140 -> 0x3f800000
; shows v_cvt_f32_fp8_sdwa
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %bits = load i32, ptr addrspace(1) %data
  %wide = call float @llvm.amdgcn.cvt.f32.fp8(i32 %bits, i32 0)
  store float %wide, ptr addrspace(1) %data
  ret void
}
