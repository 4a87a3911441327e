; gfx950 may lose a product whose factor `op_sel` takes from a high half. Here: a * b.y + swapped(a) * b + a * scale.
; only gfx9
; lanes 1
; buffer f32 1 2 3 4 -> 20 32 3 4
; value f32 0
; value f32 10
; shows v_pk_fma_f32
define amdgpu_kernel void @test(ptr addrspace(1) %data, float %bias, float %scale) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x float>, ptr addrspace(1) %data, i32 %lane
  %all = load <4 x float>, ptr addrspace(1) %at
  %a = shufflevector <4 x float> %all, <4 x float> poison, <2 x i32> <i32 0, i32 1>
  %swapped = shufflevector <4 x float> %all, <4 x float> poison, <2 x i32> <i32 1, i32 0>
  %b = shufflevector <4 x float> %all, <4 x float> poison, <2 x i32> <i32 2, i32 3>
  %y = shufflevector <4 x float> %all, <4 x float> poison, <2 x i32> <i32 3, i32 3>
  %bias.one = insertelement <2 x float> poison, float %bias, i32 0
  %biases = shufflevector <2 x float> %bias.one, <2 x float> poison, <2 x i32> zeroinitializer
  %scale.one = insertelement <2 x float> poison, float %scale, i32 0
  %scales = shufflevector <2 x float> %scale.one, <2 x float> poison, <2 x i32> zeroinitializer
  %first = call <2 x float> @llvm.fma.v2f32(<2 x float> %a, <2 x float> %y, <2 x float> %biases)
  %second = call <2 x float> @llvm.fma.v2f32(<2 x float> %swapped, <2 x float> %b, <2 x float> %first)
  %third = call <2 x float> @llvm.fma.v2f32(<2 x float> %scales, <2 x float> %a, <2 x float> %second)
  store <2 x float> %third, ptr addrspace(1) %at
  ret void
}
