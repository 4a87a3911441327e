; Each float of the pair adds its neighbour. Then the odd rows add the last lane of the row before, and the others themselves.
; only gfx9
; lanes 32
; buffer f32 1*64 -> 4*64
; hides v_mov_b32_dpp
define amdgpu_kernel void @test(ptr addrspace(1) %p) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr <2 x float>, ptr addrspace(1) %p, i32 %lane
  %pair = load <2 x float>, ptr addrspace(1) %own
  %x = extractelement <2 x float> %pair, i32 0
  %y = extractelement <2 x float> %pair, i32 1
  %x.near = call float @llvm.amdgcn.update.dpp.f32(float poison, float %x, i32 177, i32 15, i32 15, i1 true)
  %y.near = call float @llvm.amdgcn.update.dpp.f32(float poison, float %y, i32 177, i32 15, i32 15, i1 true)
  %near.0 = insertelement <2 x float> poison, float %x.near, i32 0
  %near = insertelement <2 x float> %near.0, float %y.near, i32 1
  %sum = fadd <2 x float> %pair, %near
  %u = extractelement <2 x float> %sum, i32 0
  %v = extractelement <2 x float> %sum, i32 1
  %u.far = call float @llvm.amdgcn.update.dpp.f32(float %u, float %u, i32 322, i32 10, i32 15, i1 true)
  %v.far = call float @llvm.amdgcn.update.dpp.f32(float %v, float %v, i32 322, i32 10, i32 15, i1 true)
  %far.0 = insertelement <2 x float> poison, float %u.far, i32 0
  %far = insertelement <2 x float> %far.0, float %v.far, i32 1
  %total = fadd <2 x float> %far, %sum
  store <2 x float> %total, ptr addrspace(1) %own
  ret void
}
