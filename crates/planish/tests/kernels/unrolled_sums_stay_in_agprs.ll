; Seventeen sums of 16 registers, and no loop. Loads start them in AGPRs, and stores take them from there.
; only gfx9
; lanes 64
; vgprs 80
; buffer f32 1*17408 -> 13*17408
; hides v_accvgpr
; hides scratch_store

define amdgpu_kernel void @test(ptr addrspace(1) %p) "amdgpu-flat-work-group-size"="64,64" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at0 = getelementptr [17 x <16 x float>], ptr addrspace(1) %p, i32 %lane
  %at1 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 1
  %at2 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 2
  %at3 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 3
  %at4 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 4
  %at5 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 5
  %at6 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 6
  %at7 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 7
  %at8 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 8
  %at9 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 9
  %at10 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 10
  %at11 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 11
  %at12 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 12
  %at13 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 13
  %at14 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 14
  %at15 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 15
  %at16 = getelementptr <16 x float>, ptr addrspace(1) %at0, i32 16
  %old0 = load <16 x float>, ptr addrspace(1) %at0
  %old1 = load <16 x float>, ptr addrspace(1) %at1
  %old2 = load <16 x float>, ptr addrspace(1) %at2
  %old3 = load <16 x float>, ptr addrspace(1) %at3
  %old4 = load <16 x float>, ptr addrspace(1) %at4
  %old5 = load <16 x float>, ptr addrspace(1) %at5
  %old6 = load <16 x float>, ptr addrspace(1) %at6
  %old7 = load <16 x float>, ptr addrspace(1) %at7
  %old8 = load <16 x float>, ptr addrspace(1) %at8
  %old9 = load <16 x float>, ptr addrspace(1) %at9
  %old10 = load <16 x float>, ptr addrspace(1) %at10
  %old11 = load <16 x float>, ptr addrspace(1) %at11
  %old12 = load <16 x float>, ptr addrspace(1) %at12
  %old13 = load <16 x float>, ptr addrspace(1) %at13
  %old14 = load <16 x float>, ptr addrspace(1) %at14
  %old15 = load <16 x float>, ptr addrspace(1) %at15
  %old16 = load <16 x float>, ptr addrspace(1) %at16
  fence syncscope("workgroup") acq_rel
  %new0 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old0, i32 0, i32 0, i32 0)
  %new1 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old1, i32 0, i32 0, i32 0)
  %new2 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old2, i32 0, i32 0, i32 0)
  %new3 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old3, i32 0, i32 0, i32 0)
  %new4 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old4, i32 0, i32 0, i32 0)
  %new5 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old5, i32 0, i32 0, i32 0)
  %new6 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old6, i32 0, i32 0, i32 0)
  %new7 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old7, i32 0, i32 0, i32 0)
  %new8 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old8, i32 0, i32 0, i32 0)
  %new9 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old9, i32 0, i32 0, i32 0)
  %new10 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old10, i32 0, i32 0, i32 0)
  %new11 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old11, i32 0, i32 0, i32 0)
  %new12 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old12, i32 0, i32 0, i32 0)
  %new13 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old13, i32 0, i32 0, i32 0)
  %new14 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old14, i32 0, i32 0, i32 0)
  %new15 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old15, i32 0, i32 0, i32 0)
  %new16 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 2.0, float 3.0, <16 x float> %old16, i32 0, i32 0, i32 0)
  store <16 x float> %new0, ptr addrspace(1) %at0
  store <16 x float> %new1, ptr addrspace(1) %at1
  store <16 x float> %new2, ptr addrspace(1) %at2
  store <16 x float> %new3, ptr addrspace(1) %at3
  store <16 x float> %new4, ptr addrspace(1) %at4
  store <16 x float> %new5, ptr addrspace(1) %at5
  store <16 x float> %new6, ptr addrspace(1) %at6
  store <16 x float> %new7, ptr addrspace(1) %at7
  store <16 x float> %new8, ptr addrspace(1) %at8
  store <16 x float> %new9, ptr addrspace(1) %at9
  store <16 x float> %new10, ptr addrspace(1) %at10
  store <16 x float> %new11, ptr addrspace(1) %at11
  store <16 x float> %new12, ptr addrspace(1) %at12
  store <16 x float> %new13, ptr addrspace(1) %at13
  store <16 x float> %new14, ptr addrspace(1) %at14
  store <16 x float> %new15, ptr addrspace(1) %at15
  store <16 x float> %new16, ptr addrspace(1) %at16
  ret void
}
