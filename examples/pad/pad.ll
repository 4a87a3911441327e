; y[i] = i < n ? 2 * x[i] : 0, with one lane for each i.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @pad(ptr addrspace(1) %x, ptr addrspace(1) %y, i32 %n) {
entry:
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %fetch, label %join
fetch:
  %from = getelementptr inbounds float, ptr addrspace(1) %x, i32 %i
  %element = load float, ptr addrspace(1) %from
  %twice = fmul float %element, 2.0
  br label %join
join:
  %value = phi float [ %twice, %fetch ], [ 0.0, %entry ]
  %to = getelementptr inbounds float, ptr addrspace(1) %y, i32 %i
  store float %value, ptr addrspace(1) %to
  ret void
}
