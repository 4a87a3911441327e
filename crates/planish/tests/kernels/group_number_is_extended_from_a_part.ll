; On gfx12 it is in a trap register, which the allocator does not know.
; lanes 1
; groups 3
; buffer i32 9*6 -> 0 0 1 1 2 2
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %byte = trunc i32 %group to i8
  %half = trunc i32 %group to i16
  %signed = sext i8 %byte to i32
  %unsigned = zext i16 %half to i32
  %first = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %group
  %second = getelementptr i32, ptr addrspace(1) %first, i32 1
  store i32 %signed, ptr addrspace(1) %first
  store i32 %unsigned, ptr addrspace(1) %second
  ret void
}
