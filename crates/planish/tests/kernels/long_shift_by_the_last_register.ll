; CDNA misreads the amount of a 64-bit shift in the last VGPR that a wave has.
; only gfx9
; buffer i64 3 -> 0x3000000000
; shows v_swap_b32
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i64, ptr addrspace(1) %data, i32 %lane
  %x = load i64, ptr addrspace(1) %at
  %count = call i32 asm "v_mov_b32 $0, 36", "={v7}"()
  %long = zext i32 %count to i64
  %shifted = shl i64 %x, %long
  store i64 %shifted, ptr addrspace(1) %at
  ret void
}
