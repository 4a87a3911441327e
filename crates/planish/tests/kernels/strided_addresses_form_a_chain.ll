; Each row's address is the last one's plus the stride, which is negative here. The last row is also read one further on.
; lanes 2
; buffer i32 0..16
; buffer i32 0 0 -> 0xdb97534 0xeca8645
; value i32 13
; value i32 -2
; hides s_mul_i32
define amdgpu_kernel void @test(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %first, i32 %stride) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %start = add nsw i32 %first, %lane
  %at0 = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %start
  %sum0 = load i32, ptr addrspace(1) %at0
  %down1 = mul nsw i32 %stride, 1
  %index1 = add nsw i32 %down1, %start
  %at1 = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %index1
  %x1 = load i32, ptr addrspace(1) %at1
  %sum1 = call i32 @append(i32 %sum0, i32 %x1)
  %down2 = mul nsw i32 %stride, 2
  %index2 = add nsw i32 %down2, %start
  %at2 = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %index2
  %x2 = load i32, ptr addrspace(1) %at2
  %sum2 = call i32 @append(i32 %sum1, i32 %x2)
  %down3 = mul nsw i32 %stride, 3
  %index3 = add nsw i32 %down3, %start
  %at3 = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %index3
  %x3 = load i32, ptr addrspace(1) %at3
  %sum3 = call i32 @append(i32 %sum2, i32 %x3)
  %down4 = mul nsw i32 %stride, 4
  %index4 = add nsw i32 %down4, %start
  %at4 = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %index4
  %x4 = load i32, ptr addrspace(1) %at4
  %sum4 = call i32 @append(i32 %sum3, i32 %x4)
  %down5 = mul nsw i32 %stride, 5
  %index5 = add nsw i32 %down5, %start
  %at5 = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %index5
  %x5 = load i32, ptr addrspace(1) %at5
  %sum5 = call i32 @append(i32 %sum4, i32 %x5)
  %beside = getelementptr inbounds i32, ptr addrspace(1) %at5, i32 1
  %x6 = load volatile i32, ptr addrspace(1) %beside
  %sum6 = call i32 @append(i32 %sum5, i32 %x6)
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum6, ptr addrspace(1) %slot
  ret void
}

define internal i32 @append(i32 %digits, i32 %digit) alwaysinline {
  %shifted = shl i32 %digits, 4
  %all = or i32 %shifted, %digit
  ret i32 %all
}
