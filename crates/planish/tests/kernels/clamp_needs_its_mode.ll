; Without DX10 clamping the modifier lets a NaN through, so these bounds need a median. The callee does not know the
; mode that it runs in.
; only gfx9 gfx10 gfx11
; lanes 4
; buffer f32 -1 0.25 3 0x7fc00000 0*8 -> 0 0.25 1 0 0 0.25 1 0 0 0.25 1 0
; shows .amdhsa_dx10_clamp 0
; shows .amdhsa_ieee_mode 0
define internal float @called(float %x) noinline {
  %low = call float @llvm.maxnum.f32(float %x, float 0.0)
  %both = call float @llvm.minnum.f32(float %low, float 1.0)
  ret float %both
}

define internal float @inlined(float %x) alwaysinline {
  %both = call float @llvm.amdgcn.fmed3.f32(float %x, float 0.0, float 1.0)
  ret float %both
}

define amdgpu_kernel void @test(ptr addrspace(1) %out) "amdgpu-dx10-clamp"="false" "amdgpu-ieee"="false" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(1) %out, i32 %lane
  %x = load float, ptr addrspace(1) %slot
  %low = call float @llvm.maxnum.f32(float %x, float 0.0)
  %a = call float @llvm.minnum.f32(float %low, float 1.0)
  store float %a, ptr addrspace(1) %slot
  %b = call float @called(float %x)
  %second = getelementptr float, ptr addrspace(1) %slot, i32 4
  store float %b, ptr addrspace(1) %second
  %c = call float @inlined(float %x)
  %third = getelementptr float, ptr addrspace(1) %slot, i32 8
  store float %c, ptr addrspace(1) %third
  ret void
}
