; On CDNA, a count above zero proves nothing until a store through a generic pointer has left both counters.
; lanes 2
; buffer i32 0 1 2 3 4 5 6 7 -> 0 1 1 11 7 5 5 43
@spare = internal addrspace(3) global [2 x i32] poison

define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr [4 x i32], ptr addrspace(1) %data, i32 %lane
  %cell = getelementptr i32, ptr addrspace(3) @spare, i32 %lane
  %global = addrspacecast ptr addrspace(1) %row to ptr
  %local = addrspacecast ptr addrspace(3) %cell to ptr
  %odd = trunc i32 %lane to i1
  %either = select i1 %odd, ptr %global, ptr %local
  store i32 7, ptr %either
  %second = getelementptr i32, ptr addrspace(1) %row, i32 1
  %a = load i32, ptr addrspace(1) %second
  %third = getelementptr i32, ptr addrspace(1) %row, i32 2
  store i32 %a, ptr addrspace(1) %third
  %is_small = icmp ult i32 %a, 100
  br i1 %is_small, label %more, label %done
more:
  %index = and i32 %a, 2
  %again = getelementptr i32, ptr addrspace(1) %second, i32 %index
  %b = load i32, ptr addrspace(1) %again
  %fourth = getelementptr i32, ptr addrspace(1) %row, i32 3
  %c = load i32, ptr addrspace(1) %fourth
  %square = mul i32 %b, %b
  %odd_square = or i32 %square, 4
  %twice = shl i32 %c, 1
  %r = add i32 %odd_square, %twice
  store i32 %r, ptr addrspace(1) %fourth
  br label %done
done:
  ret void
}
