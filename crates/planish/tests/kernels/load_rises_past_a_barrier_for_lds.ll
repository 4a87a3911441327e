; The fences order only LDS and nothing has been stored, so the second load need not wait for the barrier.
; only gfx942
; lanes 128
; buffer i32 0..128
; buffer i32 1000*128 -> 1000..1128
; shows s_waitcnt vmcnt(1)
@shared = internal addrspace(3) global [128 x i32] poison

define amdgpu_kernel void @test(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %lane
  %first = load i32, ptr addrspace(1) %from
  %own = getelementptr i32, ptr addrspace(3) @shared, i32 %first
  store i32 %first, ptr addrspace(3) %own
  fence syncscope("workgroup") release, !mmra !0
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire, !mmra !0
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %second = load i32, ptr addrspace(1) %to
  %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %lane
  %kept = load i32, ptr addrspace(3) %slot
  %sum = add i32 %kept, %second
  store i32 %sum, ptr addrspace(1) %to
  ret void
}

!0 = !{!"amdgpu-synchronize-as", !"local"}
