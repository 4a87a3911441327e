; No barrier follows the only store, so no wave can be waiting to see it.
; lanes 2
; buffer i32 1 2 3
; buffer i32 0 0 -> 6 6
; value i32 3
; hides global_load
define amdgpu_kernel void @test(ptr addrspace(1) %table, ptr addrspace(1) %out, i32 %count) {
entry:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br label %loop

loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %at = getelementptr i32, ptr addrspace(1) %table, i32 %index
  %word = load i32, ptr addrspace(1) %at
  %more = add i32 %sum, %word
  %next = add i32 %index, 1
  %again = icmp slt i32 %next, %count
  br i1 %again, label %loop, label %done

done:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %more, ptr addrspace(1) %own
  ret void
}
