; A flat atomic of 32 bits reaches the stack as it reaches any other memory.
; lanes 4
; buffer i32 10*4 -> 205 25 205 25
define amdgpu_kernel void @test(ptr %out) {
  %object = alloca i32, addrspace(5)
  store i32 100, ptr addrspace(5) %object
  %own = addrspacecast ptr addrspace(5) %object to ptr
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr %out, i32 %lane
  %odd = trunc i32 %lane to i1
  %address = select i1 %odd, ptr %slot, ptr %own
  %old = atomicrmw add ptr %address, i32 5 monotonic
  %new = load i32, ptr %address
  %sum = add i32 %old, %new
  store i32 %sum, ptr %slot
  ret void
}
