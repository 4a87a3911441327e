; 1/(2 pi) has another value as a half, and the float with the bits 3 is no half at all. Two is the same as either.
; lanes 1
; buffer i32 0x3c00 0 0 -> 0x3e22f983 3 0x40400000
; shows v_fma_mix_f32
; hides 0.15915494, neg
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %narrow = load volatile half, ptr addrspace(1) %data
  %again = load volatile half, ptr addrspace(1) %data
  %one = fpext half %narrow to float
  %other = fpext half %again to float
  %turns = fmul float %one, 0x3FC45F3060000000
  %tiny = fmul float %one, 0x36B8000000000000
  %three = fadd float %other, 2.0
  %a = insertelement <3 x float> poison, float %turns, i32 0
  %b = insertelement <3 x float> %a, float %tiny, i32 1
  %c = insertelement <3 x float> %b, float %three, i32 2
  store <3 x float> %c, ptr addrspace(1) %data
  ret void
}
