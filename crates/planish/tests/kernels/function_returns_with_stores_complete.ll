; CDNA counts stores with loads, and a caller may take that counter to be zero: the flat store must have left both.
; only gfx9
; lanes 2
; buffer i32 0 0 -> 7 7
; shows s_waitcnt vmcnt(0) lgkmcnt(0)\ns_setpc_b64
define hidden void @put(ptr %p) noinline {
  store i32 7, ptr %p
  ret void
}

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %generic = addrspacecast ptr addrspace(1) %at to ptr
  call void @put(ptr %generic)
  ret void
}
