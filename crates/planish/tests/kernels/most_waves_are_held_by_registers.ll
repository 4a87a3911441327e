; With 169 of a SIMD's 512 registers, rounded up to 176, no third wave fits.
; only gfx9
; buffer i32 0 -> 2
; shows .amdhsa_next_free_vgpr 169
define amdgpu_kernel void @test(ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="2,2" {
  store i32 2, ptr addrspace(1) %out
  ret void
}
