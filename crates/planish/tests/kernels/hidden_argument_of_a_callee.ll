; The runtime is asked for the hidden argument that a callee reads, and not for the others that cost it something.
; buffer i32 0 -> 1
; shows hidden_hostcall_buffer
; hides hidden_heap_v1
define internal i32 @has_host() noinline {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %field = getelementptr i8, ptr addrspace(4) %hidden, i64 80
  %buffer = load i64, ptr addrspace(4) %field
  %is_set = icmp ne i64 %buffer, 0
  %result = zext i1 %is_set to i32
  ret i32 %result
}

define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %result = call i32 @has_host()
  store i32 %result, ptr addrspace(1) %out
  ret void
}
