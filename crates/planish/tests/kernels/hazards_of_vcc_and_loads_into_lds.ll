; The simulator stops unless the halves of VCC count as one register, and a load into LDS as a VALU.
; only gfx942 gfx950
; lds 256
; buffer i32 5 -> 7
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %seven = call i32 asm sideeffect "s_mov_b32 vcc_lo, 7\0Av_readfirstlane_b32 vcc_hi, $1\0Av_mov_b32 $0, vcc_lo",
      "=v,v,~{vcc}"(i32 1)
  call void asm sideeffect
      "s_waitcnt lgkmcnt(0)\0As_mov_b32 m0, 0\0Av_sqrt_f32 v1, 0\0Aglobal_load_lds_dword v1, $0\0As_waitcnt vmcnt(0)",
      "s,~{v1},~{m0},~{memory}"(ptr addrspace(1) %out)
  store i32 %seven, ptr addrspace(1) %out
  ret void
}
