; The group takes the first load. The other two still go out before it is awaited.
; only gfx942
; lanes 2
; buffer i32 1..7 -> 23 52 3..7
; shows vmcnt(1)
define amdgpu_kernel void @test(ptr addrspace(1) %p) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  %a = load i32, ptr addrspace(1) %first
  call void @llvm.amdgcn.sched.group.barrier(i32 32, i32 1, i32 0)
  %square = mul i32 %a, %a
  %second = getelementptr i32, ptr addrspace(1) %first, i32 2
  %b = load i32, ptr addrspace(1) %second
  %sum = add i32 %square, %b
  %third = getelementptr i32, ptr addrspace(1) %first, i32 4
  %c = load i32, ptr addrspace(1) %third
  %product = mul i32 %sum, %c
  %result = add i32 %product, %b
  store i32 %result, ptr addrspace(1) %first
  ret void
}
