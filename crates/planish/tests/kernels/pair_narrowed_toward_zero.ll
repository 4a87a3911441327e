; Each half comes from a conversion that packs, whose result SDWA must not move to the high half.
; buffer f32 1.9999 -70000 -> 0xfbff3fff -70000
; hides dst_sel:WORD_1
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %wide = load volatile <2 x float>, ptr addrspace(1) %out
  %narrow = call <2 x half> @llvm.fptrunc.round(<2 x float> %wide, metadata !"round.towardzero")
  store <2 x half> %narrow, ptr addrspace(1) %out
  ret void
}
