; 128 products of ones: with no scales, then with 2^-127 for A and 2^127 for B.
; only gfx950
; lanes 64
; buffer f32 0 0 -> 128 128
; shows v_mfma_f32_16x16x128_f8f6f4
; shows v_mfma_scale_f32_16x16x128_f8f6f4
; vgprs 32
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %plain = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(<8 x i32> splat (i32 u0x38383838), <8 x i32> splat (i32 u0x22222222), <4 x float> zeroinitializer, i32 0, i32 4, i32 1, i32 0, i32 2, i32 0)
  %scaled = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(<8 x i32> splat (i32 u0x38383838), <8 x i32> splat (i32 u0x38383838), <4 x float> zeroinitializer, i32 0, i32 0, i32 0, i32 0, i32 0, i32 254)
  %both = shufflevector <4 x float> %plain, <4 x float> %scaled, <2 x i32> <i32 0, i32 4>
  store <2 x float> %both, ptr addrspace(1) %out
  ret void
}
