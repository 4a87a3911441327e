; v_permlane64 reads only VGPRs, though its encoding has room for a literal.
; only gfx11 gfx12
; lanes 64
; buffer i32 0..64 -> 1000..1064
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %own = load i32, ptr addrspace(1) %slot
  %swapped = call i32 @llvm.amdgcn.permlane64(i32 1000)
  %sum = add i32 %own, %swapped
  store i32 %sum, ptr addrspace(1) %slot
  ret void
}
