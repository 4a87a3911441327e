; The callee is cold and uses 64 VGPRs. The caller has 48 live across it, some between the usual convention's stripes.
; lanes 2
; buffer i32 0..96 -> 1..97
; buffer i32 0..64 -> 1..65

define internal void @report(ptr addrspace(1) %log) cold noinline {
  %old = load volatile <64 x i32>, ptr addrspace(1) %log, align 4
  %new = add <64 x i32> %old, splat (i32 1)
  store volatile <64 x i32> %new, ptr addrspace(1) %log, align 4
  ret void
}

define amdgpu_kernel void @test(ptr addrspace(1) %data, ptr addrspace(1) %log) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr [48 x i32], ptr addrspace(1) %data, i32 %lane
  %row = load volatile <48 x i32>, ptr addrspace(1) %at, align 4
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %then, label %join
then:
  call void @report(ptr addrspace(1) %log)
  br label %join
join:
  %more = add <48 x i32> %row, splat (i32 1)
  store <48 x i32> %more, ptr addrspace(1) %at, align 4
  ret void
}
