; buffer i32 0 -> 1
; value i32 0
define amdgpu_kernel void @test(ptr addrspace(1) %out, i32 %never) {
  store i32 1, ptr addrspace(1) %out
  %fills = icmp ne i32 %never, 0
  br i1 %fills, label %fill, label %done
fill:
  call void @llvm.memset(ptr addrspace(1) %out, i8 9, i64 -1, i1 false)
  br label %done
done:
  ret void
}
