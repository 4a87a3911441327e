; Small, negative and long operands, and a divisor whose low word is zero.
; lanes 5
; buffer i64 4294967295 -100 100 0x500000003 7 -> 613566756 -14 -14 5 0
; buffer i64 7 7 -7 0x100000000 0x100000000 -> 3 -2 2 3 7
define amdgpu_kernel void @test(ptr addrspace(1) %dividends, ptr addrspace(1) %divisors) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i64, ptr addrspace(1) %dividends, i32 %lane
  %y.at = getelementptr i64, ptr addrspace(1) %divisors, i32 %lane
  %x = load i64, ptr addrspace(1) %x.at
  %y = load i64, ptr addrspace(1) %y.at
  %quotient = sdiv i64 %x, %y
  %rest = srem i64 %x, %y
  store i64 %quotient, ptr addrspace(1) %x.at
  store i64 %rest, ptr addrspace(1) %y.at
  ret void
}
