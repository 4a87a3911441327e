; Each load keeps only the run of words that is read, as far as the alignment of LDS allows.
; only gfx11
; lanes 1
; buffer i32 0..16 -> 44 1..16
; shows global_load_b32
; shows global_load_b64
; shows ds_load_b96
; hides global_load_b128
@shared = internal addrspace(3) global [8 x <4 x i32>] poison, align 16

define amdgpu_kernel void @test(ptr addrspace(1) %p) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr <4 x i32>, ptr addrspace(1) %p, i32 %lane
  %b.at = getelementptr i8, ptr addrspace(1) %a.at, i32 24
  %c.at = getelementptr i8, ptr addrspace(1) %p, i32 48
  %a = load <4 x i32>, ptr addrspace(1) %a.at
  %b = load i64, ptr addrspace(1) %b.at
  %c = load <4 x i32>, ptr addrspace(1) %c.at
  %a1 = extractelement <4 x i32> %a, i32 1
  %a2 = extractelement <4 x i32> %a, i32 2
  %b0 = trunc i64 %b to i32
  %c3 = extractelement <4 x i32> %c, i32 3
  %own = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %lane
  store volatile <4 x i32> <i32 0, i32 9, i32 11, i32 13>, ptr addrspace(3) %own
  %d = load <4 x i32>, ptr addrspace(3) %own
  %d1 = extractelement <4 x i32> %d, i32 1
  %d2 = extractelement <4 x i32> %d, i32 2
  %s1 = add i32 %a1, %a2
  %s2 = add i32 %s1, %b0
  %s3 = add i32 %s2, %c3
  %s4 = add i32 %s3, %d1
  %s5 = add i32 %s4, %d2
  store i32 %s5, ptr addrspace(1) %a.at
  ret void
}
