; A uniform condition that is added takes no select.
; buffer i32 0 0 -> 8 7
; value i32 7
; value i32 9
; hides s_cselect
define amdgpu_kernel void @test(ptr addrspace(1) %out, i32 %x, i32 %y) {
  %is_less = icmp ult i32 %x, %y
  %is_odd_one = icmp eq i32 %y, 3
  %one = zext i1 %is_less to i32
  %none = zext i1 %is_odd_one to i32
  %first = add i32 %x, %one
  %second = add i32 %none, %x
  %next = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %first, ptr addrspace(1) %out
  store i32 %second, ptr addrspace(1) %next
  ret void
}
