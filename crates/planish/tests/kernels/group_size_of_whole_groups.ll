; Where all groups are whole, `blockDim.x` needs no test for the last one, and costs the runtime no host call buffer.
; lanes 3
; groups 2
; buffer i32 0 0 -> 3 3
; hides s_cselect
; hides global_load
; hides hidden_hostcall_buffer
; hides hidden_heap_v1
define amdgpu_kernel void @test(ptr addrspace(1) %out) "uniform-work-group-size"="true" {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count = load i32, ptr addrspace(4) %hidden
  %is_whole = icmp ult i32 %group, %count
  %offset = select i1 %is_whole, i64 12, i64 18
  %field = getelementptr i8, ptr addrspace(4) %hidden, i64 %offset
  %size = load i16, ptr addrspace(4) %field, align 2
  %wide = zext i16 %size to i32
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %group
  store i32 %wide, ptr addrspace(1) %at
  ret void
}
