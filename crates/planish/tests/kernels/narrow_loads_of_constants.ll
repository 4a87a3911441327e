; buffer i16 5 7 -> 5 7
; buffer i16 0 -> 12
define amdgpu_kernel void @test(ptr addrspace(4) %in, ptr addrspace(1) %out) {
  %first = load atomic i16, ptr addrspace(4) %in monotonic, align 2
  %next = getelementptr i16, ptr addrspace(4) %in, i64 1
  %second = load i16, ptr addrspace(4) %next
  %sum = add i16 %first, %second
  store i16 %sum, ptr addrspace(1) %out
  ret void
}
