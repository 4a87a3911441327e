; A dot product of floats may ignore its clamp bit. (1, 2) times (0.5, 0.25) makes 1.
; lanes 3
; buffer f32 -3 0.25 5 -> 1 0.75 0
; hides neg_hi
; hides ] clamp
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %data, i32 %lane
  %c = load float, ptr addrspace(1) %at
  %minus = fneg float %c
  %r = call float @llvm.amdgcn.fdot2(<2 x half> <half 1.0, half 2.0>, <2 x half> <half 0.5, half 0.25>, float %minus, i1 false)
  %clamped = call float @llvm.amdgcn.fmed3.f32(float %r, float 0.0, float 1.0)
  store float %clamped, ptr addrspace(1) %at
  ret void
}
