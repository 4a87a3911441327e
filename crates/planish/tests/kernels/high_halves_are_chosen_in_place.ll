; A choice between high halves, its store, and its way back to the top of a word need no shift down.
; lanes 2
; buffer i32 0x12345678 0x80000000 -> 0x12340000 0x7fff0000
; buffer i16 0 0 -> 0x1234 0x7fff
; hides v_lshrrev
define amdgpu_kernel void @test(ptr addrspace(1) %words, ptr addrspace(1) %halves) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %word.at = getelementptr i32, ptr addrspace(1) %words, i32 %lane
  %half.at = getelementptr i16, ptr addrspace(1) %halves, i32 %lane
  %word = load i32, ptr addrspace(1) %word.at
  %pair = bitcast i32 %word to <2 x i16>
  %high = extractelement <2 x i16> %pair, i32 1
  %is_negative = icmp slt i32 %word, 0
  %half = select i1 %is_negative, i16 32767, i16 %high
  %alone = insertelement <1 x i16> poison, i16 %half, i32 0
  store <1 x i16> %alone, ptr addrspace(1) %half.at
  %wide = zext i16 %half to i32
  %raised = shl i32 %wide, 16
  store i32 %raised, ptr addrspace(1) %word.at
  ret void
}
