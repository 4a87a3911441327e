; Three packed products read two lanes that are no neighbours.
; only gfx9
; lanes 1
; buffer f32 1 2 3 4 0*6 -> 1 2 3 4 2 3 8 12 6 9
; shows v_pk_mul_f32
; hides v_mul_f32
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %lane
  %all = load volatile <4 x float>, ptr addrspace(1) %slot
  %straddling = shufflevector <4 x float> %all, <4 x float> poison, <2 x i32> <i32 1, i32 2>
  %first = shufflevector <4 x float> %all, <4 x float> poison, <2 x i32> zeroinitializer
  %last = shufflevector <4 x float> %all, <4 x float> poison, <2 x i32> <i32 3, i32 3>
  %third = shufflevector <4 x float> %all, <4 x float> poison, <2 x i32> <i32 2, i32 2>
  %a = fmul <2 x float> %straddling, %first
  %b = fmul <2 x float> %straddling, %last
  %c = fmul <2 x float> %straddling, %third
  %a.at = getelementptr <2 x float>, ptr addrspace(1) %slot, i32 2
  %b.at = getelementptr <2 x float>, ptr addrspace(1) %slot, i32 3
  %c.at = getelementptr <2 x float>, ptr addrspace(1) %slot, i32 4
  store volatile <2 x float> %a, ptr addrspace(1) %a.at
  store volatile <2 x float> %b, ptr addrspace(1) %b.at
  store volatile <2 x float> %c, ptr addrspace(1) %c.at
  ret void
}
