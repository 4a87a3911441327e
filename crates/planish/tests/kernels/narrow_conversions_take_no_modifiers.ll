; A conversion of 8-bit floats may ignore a sign or a clamp. 0xc0 is -2, and 0x40 is 2.
; only gfx950 gfx12
; buffer i32 0x40000000 0x40 -> 0xc0c0 0x3f800000
; hides -v
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %second = getelementptr i32, ptr addrspace(1) %first, i32 1
  %two = load float, ptr addrspace(1) %first
  %byte = load i32, ptr addrspace(1) %second
  %minus = fneg float %two
  %pair = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %minus, float %minus, i32 0, i1 false)
  store i32 %pair, ptr addrspace(1) %first
  %wide = call float @llvm.amdgcn.cvt.f32.fp8(i32 %byte, i32 0)
  %clamped = call float @llvm.amdgcn.fmed3.f32(float %wide, float 0.0, float 1.0)
  store float %clamped, ptr addrspace(1) %second
  ret void
}
