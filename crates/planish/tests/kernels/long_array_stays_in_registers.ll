; Selecting among twelve words twice costs no more than its three accesses of the stack would.
; lanes 4
; buffer i32 0..12
; buffer i32 11 0 5 2 -> 11 99 5 99
; hides scratch_store
; hides buffer_store
define amdgpu_kernel void @test(ptr addrspace(1) %data, ptr addrspace(1) %indices) {
  %array = alloca [12 x i32], addrspace(5)
  %all = load <12 x i32>, ptr addrspace(1) %data, align 4
  store <12 x i32> %all, ptr addrspace(5) %array, align 4
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %indices, i32 %lane
  %index = load i32, ptr addrspace(1) %slot
  %below = add i32 %lane, -1
  %marked = and i32 %below, 7
  %to = getelementptr inbounds i32, ptr addrspace(5) %array, i32 %marked
  store i32 99, ptr addrspace(5) %to
  %from = getelementptr inbounds i32, ptr addrspace(5) %array, i32 %index
  %found = load i32, ptr addrspace(5) %from
  store i32 %found, ptr addrspace(1) %slot
  ret void
}
