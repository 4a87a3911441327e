; The store stands after the load, but other waves make it before the barrier that the load follows.
; lanes 128
; buffer i32 5 0 -> 7 7
; shows global_load
define amdgpu_kernel void @test(ptr addrspace(1) %p) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = call i32 @llvm.amdgcn.readfirstlane(i32 %lane)
  %reads = icmp eq i32 %first, 0
  br i1 %reads, label %read, label %between

read:
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %word = load i32, ptr addrspace(1) %p
  %copy = getelementptr i32, ptr addrspace(1) %p, i32 1
  store i32 %word, ptr addrspace(1) %copy
  br label %between

between:
  %writes = icmp ne i32 %first, 0
  br i1 %writes, label %write, label %done

write:
  store atomic i32 7, ptr addrspace(1) %p syncscope("workgroup") monotonic, align 4
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  br label %done

done:
  ret void
}
