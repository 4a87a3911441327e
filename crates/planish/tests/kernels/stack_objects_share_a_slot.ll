; Two arrays that are alive one after the other take the room of one. A third outlives both.
; lanes 4
; buffer i32 0*4 -> 100 111 122 133
; shows .amdhsa_private_segment_fixed_size 2048
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %outer = alloca [256 x i32], addrspace(5)
  %first = alloca [256 x i32], addrspace(5)
  %second = alloca [256 x i32], addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %outer)
  %in.outer = getelementptr i32, ptr addrspace(5) %outer, i32 %lane
  store i32 100, ptr addrspace(5) %in.outer
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %first)
  %in.first = getelementptr i32, ptr addrspace(5) %first, i32 %lane
  store volatile i32 %lane, ptr addrspace(5) %in.first
  %a = load i32, ptr addrspace(5) %in.first
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %first)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %second)
  %in.second = getelementptr i32, ptr addrspace(5) %second, i32 %lane
  %tens = mul i32 %lane, 10
  store i32 %tens, ptr addrspace(5) %in.second
  %b = load volatile i32, ptr addrspace(5) %in.second
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %second)
  %c = load volatile i32, ptr addrspace(5) %in.outer
  %ab = add i32 %a, %b
  %sum = add i32 %ab, %c
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %slot
  ret void
}
