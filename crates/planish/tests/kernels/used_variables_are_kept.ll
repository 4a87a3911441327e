; buffer i32 0 -> 1
; shows kept:
; hides dropped
@kept = internal addrspace(1) global i32 3
@dropped = internal addrspace(1) global i32 4
@tile = internal addrspace(3) global i32 poison
@llvm.compiler.used = appending addrspace(1) global [2 x ptr] [
  ptr addrspacecast (ptr addrspace(1) @kept to ptr),
  ptr addrspacecast (ptr addrspace(3) @tile to ptr)
], section "llvm.metadata"

define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}
