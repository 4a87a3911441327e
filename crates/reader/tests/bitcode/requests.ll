; What the reader keeps of attributes and metadata for the targets, and what it warns of.
target triple = "amdgcn-amd-amdhsa"

@handle = internal addrspace(1) externally_initialized constant [2 x i64] zeroinitializer
@placed = addrspace(1) global i32 0, !on.variable !0, !associated !8 #0

declare !on.declaration !0 void @lazy(i32 "on-parameter") nonlazybind

define void @checked(ptr %p) alignstack(64) !func_sanitize !1 !on.function !0 {
  store i32 1, ptr %p, !on.store !0, !noalias !0
  ret void
}

define amdgpu_kernel void @probe(ptr addrspace(4) %0, ptr addrspace(1) %1) !kernel_arg_name !2 !kernel_arg_type !3
    !kernel_arg_base_type !3 !kernel_arg_type_qual !4 !kernel_arg_access_qual !5 !work_group_size_hint !6
    !vec_type_hint !7 !associated !8 {
  ret void
}

attributes #0 = { "bss-section"="fast" }

!llvm.module.flags = !{!9, !10}
!opencl.ocl.version = !{!11}
!llvm.linker.options = !{}
!in.module = !{!0}

!0 = !{}
!1 = !{i32 -1056584962, i32 7}
!2 = !{!"picture", !"gr\C3\B6\C3\9Fe"}
!3 = !{!"image2d_t", !"int*"}
!4 = !{!"", !"restrict const"}
!5 = !{!"read_only", !"none"}
!6 = !{i32 8, i32 4, i32 2}
!7 = !{<4 x i32> poison, i32 0}
!8 = !{ptr addrspace(1) @handle}
!9 = !{i32 1, !"probe-stack", !"inline-asm"}
!10 = !{i32 1, !"wchar_size", i32 4}
!11 = !{i32 2, i32 0}
