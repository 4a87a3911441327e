; buffer i32 0 0 -> 1 2
@own = internal addrspace(3) global i32 poison
define amdgpu_kernel void @test(ptr addrspace(1) %out) "amdgpu-lds-size"="64" {
  store volatile i32 1, ptr addrspace(3) @own
  store volatile <16 x i32> splat (i32 2), ptr addrspace(3) null, align 16
  %own = load volatile i32, ptr addrspace(3) @own
  %last = load volatile i32, ptr addrspace(3) inttoptr (i32 60 to ptr addrspace(3))
  store i32 %own, ptr addrspace(1) %out
  %next = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %last, ptr addrspace(1) %next
  ret void
}
