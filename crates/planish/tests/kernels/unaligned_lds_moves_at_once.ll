; Sixteen bytes of LDS at an odd address take one access, and not sixteen.
; only gfx9 gfx11 gfx12
; lanes 2
; buffer i8 0..32 -> 16..32 0..16
; hides _u8
; hides _b8
@shared = internal addrspace(3) global [40 x i8] poison

define amdgpu_kernel void @test(ptr addrspace(1) %p) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %other = xor i32 %lane, 1
  %own = getelementptr <16 x i8>, ptr addrspace(1) %p, i32 %lane
  %bytes = load <16 x i8>, ptr addrspace(1) %own
  %to = getelementptr [17 x i8], ptr addrspace(3) @shared, i32 %lane
  %from = getelementptr [17 x i8], ptr addrspace(3) @shared, i32 %other
  store <16 x i8> %bytes, ptr addrspace(3) %to, align 1
  fence syncscope("workgroup") acq_rel
  %swapped = load <16 x i8>, ptr addrspace(3) %from, align 1
  store <16 x i8> %swapped, ptr addrspace(1) %own
  ret void
}
