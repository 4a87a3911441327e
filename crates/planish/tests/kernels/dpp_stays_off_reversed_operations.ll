; Silicon would permute the wrong source of a reversed subtraction or a shift.
; lanes 4
; buffer i32 1 2 4 7 0*4 -> 1 1 2 3 1 4 16 112
; hides rev_u32_dpp
; hides rev_nc_u32_dpp
; hides rev_b32_dpp
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %own = load i32, ptr addrspace(1) %at
  %left = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %own, i32 273, i32 15, i32 15, i1 true)
  %step = sub i32 %own, %left
  store i32 %step, ptr addrspace(1) %at
  %count = call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 %own, i32 273, i32 15, i32 15, i1 true)
  %shifted = shl i32 %own, %count
  %second = getelementptr i32, ptr addrspace(1) %at, i32 4
  store i32 %shifted, ptr addrspace(1) %second
  ret void
}
