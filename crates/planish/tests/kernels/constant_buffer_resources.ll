; A null resource has no records, so a load through it gives 0.
; buffer i32 9*27 -> 0*4 0*4 1 2 3 4 -5 -1 0 0 0*5 5 6 0 0 0 0
; buffer i32 9*4 -> 0 0 1 0
; value i32 0
define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %rest, i32 %zero) {
  store volatile ptr addrspace(8) null, ptr addrspace(1) %out, align 4
  %real = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %out, i16 0, i64 4, i32 0)
  %never = icmp ne i32 %zero, 0
  %chosen = select i1 %never, ptr addrspace(8) %real, ptr addrspace(8) null
  %at4 = getelementptr i32, ptr addrspace(1) %out, i32 4
  store volatile ptr addrspace(8) %chosen, ptr addrspace(1) %at4, align 4
  %at8 = getelementptr i32, ptr addrspace(1) %out, i32 8
  store volatile ptr addrspace(8) inttoptr (i128 u0x4000000030000000200000001 to ptr addrspace(8)), ptr addrspace(1) %at8, align 4
  %at12 = getelementptr i32, ptr addrspace(1) %out, i32 12
  store volatile ptr addrspace(8) inttoptr (i64 -5 to ptr addrspace(8)), ptr addrspace(1) %at12, align 4
  %at16 = getelementptr i32, ptr addrspace(1) %out, i32 16
  store volatile ptr addrspace(7) null, ptr addrspace(1) %at16, align 4
  %at21 = getelementptr i32, ptr addrspace(1) %out, i32 21
  store volatile ptr addrspace(7) inttoptr (i64 u0x600000005 to ptr addrspace(7)), ptr addrspace(1) %at21, align 4
  %at26 = getelementptr i32, ptr addrspace(1) %out, i32 26
  store volatile i32 0, ptr addrspace(1) %at26

  %raw = call i32 @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) null, i32 0, i32 0, i32 0)
  %fat = load volatile i32, ptr addrspace(7) null
  %is_null = icmp eq ptr addrspace(8) %chosen, null
  %real_is_null = icmp eq ptr addrspace(8) %real, null
  %third = zext i1 %is_null to i32
  %fourth = zext i1 %real_is_null to i32
  %v1 = insertelement <4 x i32> poison, i32 %raw, i32 0
  %v2 = insertelement <4 x i32> %v1, i32 %fat, i32 1
  %v3 = insertelement <4 x i32> %v2, i32 %third, i32 2
  %v4 = insertelement <4 x i32> %v3, i32 %fourth, i32 3
  store <4 x i32> %v4, ptr addrspace(1) %rest
  ret void
}
