; Lane 0 is idle when it is read, after a call to a function that destroys the first free registers.
; lanes 2
; buffer i32 5 6 -> 5 5
; vgprs 56
define internal void @destroy() noinline {
  call void asm sideeffect "v_mov_b32 v48, -1\0Av_mov_b32 v49, -1", "~{v48},~{v49}"()
  ret void
}

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %own = load i32, ptr addrspace(1) %at
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %then, label %join
then:
  call void asm sideeffect "", "~{v47}"()
  call void @destroy()
  %first = call i32 @llvm.amdgcn.readlane.i32(i32 %own, i32 0)
  %second = call i32 @llvm.amdgcn.readlane.i32(i32 %own, i32 1)
  %sum = add i32 %first, %second
  %result = sub i32 %sum, 6
  store i32 %result, ptr addrspace(1) %at
  br label %join
join:
  ret void
}
