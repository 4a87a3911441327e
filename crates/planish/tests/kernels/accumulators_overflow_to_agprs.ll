; Seventeen sums of 16 registers do not fit the VGPRs, so some move. Each element gains 2 * 2 * 3 in each of five turns.
; only gfx9
; lanes 64
; vgprs 80
; buffer f32 2*64 -> 18496*64
; value i32 5
; shows a[64:79]
; hides scratch_store

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @test(ptr addrspace(1) %p, i32 %turns) "amdgpu-flat-work-group-size"="64,64" {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr float, ptr addrspace(1) %p, i32 %lane
  %x = load float, ptr addrspace(1) %own
  br label %loop

loop:
  %turn = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum0 = phi <16 x float> [ splat (float 0.0), %entry ], [ %new0, %loop ]
  %sum1 = phi <16 x float> [ splat (float 1.0), %entry ], [ %new1, %loop ]
  %sum2 = phi <16 x float> [ splat (float 2.0), %entry ], [ %new2, %loop ]
  %sum3 = phi <16 x float> [ splat (float 3.0), %entry ], [ %new3, %loop ]
  %sum4 = phi <16 x float> [ splat (float 4.0), %entry ], [ %new4, %loop ]
  %sum5 = phi <16 x float> [ splat (float 5.0), %entry ], [ %new5, %loop ]
  %sum6 = phi <16 x float> [ splat (float 6.0), %entry ], [ %new6, %loop ]
  %sum7 = phi <16 x float> [ splat (float 7.0), %entry ], [ %new7, %loop ]
  %sum8 = phi <16 x float> [ splat (float 8.0), %entry ], [ %new8, %loop ]
  %sum9 = phi <16 x float> [ splat (float 9.0), %entry ], [ %new9, %loop ]
  %sum10 = phi <16 x float> [ splat (float 10.0), %entry ], [ %new10, %loop ]
  %sum11 = phi <16 x float> [ splat (float 11.0), %entry ], [ %new11, %loop ]
  %sum12 = phi <16 x float> [ splat (float 12.0), %entry ], [ %new12, %loop ]
  %sum13 = phi <16 x float> [ splat (float 13.0), %entry ], [ %new13, %loop ]
  %sum14 = phi <16 x float> [ splat (float 14.0), %entry ], [ %new14, %loop ]
  %sum15 = phi <16 x float> [ splat (float 15.0), %entry ], [ %new15, %loop ]
  %sum16 = phi <16 x float> [ splat (float 16.0), %entry ], [ %new16, %loop ]
  %new0 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum0, i32 0, i32 0, i32 0)
  %new1 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum1, i32 0, i32 0, i32 0)
  %new2 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum2, i32 0, i32 0, i32 0)
  %new3 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum3, i32 0, i32 0, i32 0)
  %new4 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum4, i32 0, i32 0, i32 0)
  %new5 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum5, i32 0, i32 0, i32 0)
  %new6 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum6, i32 0, i32 0, i32 0)
  %new7 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum7, i32 0, i32 0, i32 0)
  %new8 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum8, i32 0, i32 0, i32 0)
  %new9 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum9, i32 0, i32 0, i32 0)
  %new10 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum10, i32 0, i32 0, i32 0)
  %new11 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum11, i32 0, i32 0, i32 0)
  %new12 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum12, i32 0, i32 0, i32 0)
  %new13 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum13, i32 0, i32 0, i32 0)
  %new14 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum14, i32 0, i32 0, i32 0)
  %new15 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum15, i32 0, i32 0, i32 0)
  %new16 = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %x, float 3.0, <16 x float> %sum16, i32 0, i32 0, i32 0)
  %next = add i32 %turn, 1
  %more = icmp ult i32 %next, %turns
  br i1 %more, label %loop, label %done

done:
  %total0 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float 0.0, <16 x float> %new0)
  %total1 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total0, <16 x float> %new1)
  %total2 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total1, <16 x float> %new2)
  %total3 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total2, <16 x float> %new3)
  %total4 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total3, <16 x float> %new4)
  %total5 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total4, <16 x float> %new5)
  %total6 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total5, <16 x float> %new6)
  %total7 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total6, <16 x float> %new7)
  %total8 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total7, <16 x float> %new8)
  %total9 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total8, <16 x float> %new9)
  %total10 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total9, <16 x float> %new10)
  %total11 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total10, <16 x float> %new11)
  %total12 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total11, <16 x float> %new12)
  %total13 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total12, <16 x float> %new13)
  %total14 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total13, <16 x float> %new14)
  %total15 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total14, <16 x float> %new15)
  %total16 = call reassoc float @llvm.vector.reduce.fadd.v16f32(float %total15, <16 x float> %new16)
  store float %total16, ptr addrspace(1) %own
  ret void
}
