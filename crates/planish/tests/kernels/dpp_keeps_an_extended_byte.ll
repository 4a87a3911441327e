; The value that the move writes over is no source, so it cannot be read as a byte.
; lanes 4
; buffer i32 0x1ff 2 0x180 4 -> -1 -1 2 -128
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %word = load i32, ptr addrspace(1) %at
  %byte = trunc i32 %word to i8
  %wide = sext i8 %byte to i32
  %left = call i32 @llvm.amdgcn.update.dpp.i32(i32 %wide, i32 %wide, i32 273, i32 15, i32 15, i1 false)
  store i32 %left, ptr addrspace(1) %at
  ret void
}
