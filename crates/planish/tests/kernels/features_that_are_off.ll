; A callee's features hold where it is inlined.
; lanes 2
; buffer i32 0x3c000102 0x40000304 0*6 -> 3 7 0x40a00000 0x41000000 0x3f800000 0x40000000 0x40c00000 0x41400000
; value f32 3
; hides v_fma_mix
; hides _sdwa
; hides v_dual
; hides v_pk_mul_f32
define internal float @widened(half %narrow, float %factor) alwaysinline "target-features"="-fma-mix-insts" {
  %wide = fpext half %narrow to float
  %sum = call float @llvm.fma.f32(float %wide, float %factor, float 2.0)
  ret float %sum
}

define amdgpu_kernel void @test(ptr addrspace(1) %out, float %factor) "target-features"="-sdwa,-vopd,-packed-fp32-ops" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %word = load i32, ptr addrspace(1) %slot
  %first = and i32 %word, 255
  %shifted = lshr i32 %word, 8
  %second = and i32 %shifted, 255
  %sum = add i32 %first, %second
  store i32 %sum, ptr addrspace(1) %slot
  %halves = bitcast i32 %word to <2 x half>
  %narrow = extractelement <2 x half> %halves, i32 1
  %mixed = call float @widened(half %narrow, float %factor)
  %at2 = getelementptr float, ptr addrspace(1) %slot, i32 2
  store float %mixed, ptr addrspace(1) %at2
  %wide = fpext half %narrow to float
  %one = insertelement <2 x float> poison, float %wide, i32 0
  %pair = shufflevector <2 x float> %one, <2 x float> poison, <2 x i32> zeroinitializer
  %scaled = fmul <2 x float> %pair, <float 1.0, float 6.0>
  %low = extractelement <2 x float> %scaled, i32 0
  %high = extractelement <2 x float> %scaled, i32 1
  %at4 = getelementptr float, ptr addrspace(1) %slot, i32 4
  store float %low, ptr addrspace(1) %at4
  %at6 = getelementptr float, ptr addrspace(1) %slot, i32 6
  store float %high, ptr addrspace(1) %at6
  ret void
}
