; only gfx1201
; buffer i32 5 -> 10
; hides th:0x
define amdgpu_kernel void @test(ptr addrspace(1) %data) {
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %data, i16 0, i64 4, i32 822243328)
  %old = call i32 @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %buffer, i32 0, i32 0, i32 7)
  %same = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add(i32 %old, ptr addrspace(8) %buffer, i32 0, i32 0, i32 4)
  ret void
}
