; lanes 1
; buffer i32 0 -> 12
; value i32 5
; value i32 7
; hides s_addc_u32
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(4) byref(i32) align 4 %a, ptr addrspace(4) byref(i32) align 4 %b) {
  %x = load i32, ptr addrspace(4) %a
  %y = load i32, ptr addrspace(4) %b
  %sum = add i32 %x, %y
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
