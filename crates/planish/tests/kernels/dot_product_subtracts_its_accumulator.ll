; On an accumulator, `neg_hi` takes the absolute value. Four ones times four twos make 8.
; only gfx12
; lanes 2
; buffer f32 -3 5 -> 11 3
; hides neg_hi
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %data, i32 %lane
  %c = load float, ptr addrspace(1) %at
  %minus = fneg float %c
  %r = call float @llvm.amdgcn.dot4.f32.fp8.fp8(i32 u0x38383838, i32 u0x40404040, float %minus)
  store float %r, ptr addrspace(1) %at
  ret void
}
