; Against a bound whose low word cannot matter, only the high words are compared.
; lanes 4
; buffer i64 -1 0xffffffff 0x100000000 0x200000000 -> 5 0 2 6
; hides _i64
; hides v_cmp_lt_u64
; hides v_cmp_gt_u64
define amdgpu_kernel void @test(ptr addrspace(1) %p) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i64, ptr addrspace(1) %p, i32 %lane
  %x = load i64, ptr addrspace(1) %own
  %is_negative = icmp slt i64 %x, 0
  %is_long = icmp sgt i64 %x, 4294967295
  %is_longer = icmp uge i64 %x, 8589934592
  %a = select i1 %is_negative, i64 1, i64 0
  %b = select i1 %is_long, i64 2, i64 0
  %c = select i1 %is_longer, i64 4, i64 0
  %ab = or i64 %a, %b
  %all = or i64 %ab, %c
  store i64 %all, ptr addrspace(1) %own
  ret void
}
