; Outside IEEE mode the maximum of a signalling NaN and a number is the number.
; lanes 2
; buffer f32 0x7fa00000 3 -> 2 3
define amdgpu_kernel void @test(ptr addrspace(1) %out) "amdgpu-ieee"="false" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(1) %out, i32 %lane
  %x = load float, ptr addrspace(1) %slot
  %most = call float @llvm.maxnum.f32(float %x, float 2.0)
  store float %most, ptr addrspace(1) %slot
  ret void
}
