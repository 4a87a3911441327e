; An argument may be the result of a sample, which gfx12 counts apart from loads.
; only gfx12
; buffer i32 0 -> 7
; shows s_wait_samplecnt 0x0\ns_wait_bvhcnt 0x0
define hidden void @put(ptr addrspace(1) %p) noinline {
  store i32 7, ptr addrspace(1) %p
  ret void
}

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  call void @put(ptr addrspace(1) %data)
  ret void
}
