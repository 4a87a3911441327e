; Bit 0 is lane 2's condition, bit 1 the first lane's, bit 2 the left neighbour's, and bit 3 its own but in lane 1.
; lanes 4
; buffer i32 0 1 1 0 -> 5 1 13 5
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %word = load i32, ptr addrspace(1) %at
  %own = icmp ne i32 %word, 0
  %third = call i1 @llvm.amdgcn.readlane.i1(i1 %own, i32 2)
  %pair = insertelement <2 x i1> splat (i1 true), i1 %own, i32 1
  %firsts = call <2 x i1> @llvm.amdgcn.readfirstlane.v2i1(<2 x i1> %pair)
  %first = extractelement <2 x i1> %firsts, i32 1
  %left = call i1 @llvm.amdgcn.update.dpp.i1(i1 true, i1 %own, i32 273, i32 15, i32 15, i1 false)
  %written = call i1 @llvm.amdgcn.writelane.i1(i1 false, i32 1, i1 %own)
  %a = insertelement <4 x i1> poison, i1 %third, i32 0
  %b = insertelement <4 x i1> %a, i1 %first, i32 1
  %c = insertelement <4 x i1> %b, i1 %left, i32 2
  %d = insertelement <4 x i1> %c, i1 %written, i32 3
  %bits = bitcast <4 x i1> %d to i4
  %result = zext i4 %bits to i32
  store i32 %result, ptr addrspace(1) %at
  ret void
}
