; llc's callers leave any access in flight, so a function opens by waiting on every counter that writes a register.
; only gfx12
; buffer i32 5 -> 6
; shows s_wait_samplecnt
; shows s_wait_bvhcnt
; shows s_wait_expcnt
define hidden i32 @next(i32 %x) noinline {
  %y = add i32 %x, 1
  ret i32 %y
}

define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %x = load i32, ptr addrspace(1) %out
  %y = call i32 @next(i32 %x)
  store i32 %y, ptr addrspace(1) %out
  ret void
}
