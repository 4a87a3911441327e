; After the barrier another wave may overwrite the word, so the load must have arrived by then.
; only gfx942
; lanes 128
; buffer i32 5 -> 7
; buffer i32 0*128 -> 5*128
; hides global_load
; shows s_waitcnt lgkmcnt(0)\ns_barrier
define amdgpu_kernel void @test(ptr addrspace(1) %p, ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %old = load i32, ptr addrspace(1) %p
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  store atomic i32 7, ptr addrspace(1) %p syncscope("workgroup") monotonic, align 4
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %old, ptr addrspace(1) %own
  ret void
}
