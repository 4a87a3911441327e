; The callee sums over the wave, with all lanes on. The even lanes do not call it, and keep their rows in its registers.
; lanes 4
; buffer i32 0..32 -> 1..9 0*7 312 17..25 0*7 312
; vgprs 24
define internal i32 @sum(i32 %x) noinline {
  %total = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %x, i32 0)
  ret i32 %total
}

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <8 x i32>, ptr addrspace(1) %data, i32 %lane
  %row = load <8 x i32>, ptr addrspace(1) %at
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %then, label %join
then:
  %own = call i32 @llvm.vector.reduce.add(<8 x i32> %row)
  %both = call i32 @sum(i32 %own)
  %less = sub i32 %both, 1
  %new = insertelement <8 x i32> splat (i32 -1), i32 %less, i32 7
  br label %join
join:
  %kept = phi <8 x i32> [ %new, %then ], [ %row, %entry ]
  %more = add <8 x i32> %kept, splat (i32 1)
  store <8 x i32> %more, ptr addrspace(1) %at
  ret void
}
