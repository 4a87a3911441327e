; A reference to one of two objects is read after another branch, as in a comparison of tuples. Neither stays in memory.
; lanes 4
; buffer i32 0*4 -> 0 21 12 23
; hides scratch_store
; hides buffer_store
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
entry:
  %left = alloca [2 x i32], addrspace(5)
  %right = alloca i32, addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %second = getelementptr i32, ptr addrspace(5) %left, i32 1
  %ten = add i32 %lane, 10
  %twenty = add i32 %lane, 20
  store i32 %ten, ptr addrspace(5) %second
  store i32 %twenty, ptr addrspace(5) %right
  %is_odd = trunc i32 %lane to i1
  br i1 %is_odd, label %odd, label %chosen
odd:
  store volatile i32 -1, ptr addrspace(1) %at
  br label %chosen
chosen:
  %object = phi ptr addrspace(5) [ %second, %entry ], [ %right, %odd ]
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %done, label %read
read:
  %value = load i32, ptr addrspace(5) %object
  store i32 %value, ptr addrspace(1) %at
  br label %done
done:
  ret void
}
