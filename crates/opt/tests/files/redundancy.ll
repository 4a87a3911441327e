declare void @llvm.amdgcn.s.barrier()
declare i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8), i32, i32, i32)

define i32 @types_tell_accesses_apart(ptr %p, ptr %q, ptr %r) {
  store i32 1, ptr %p, !tbaa !4
  store float 2.0, ptr %q, !tbaa !5
  %kept = load i32, ptr %p, !tbaa !4
  store i8 3, ptr %r, !tbaa !6
  %lost = load i32, ptr %p, !tbaa !4
  %sum = add i32 %kept, %lost
  ret i32 %sum
}

define i32 @but_not_within_one_array(ptr %p, i64 %i) {
  store i32 1, ptr %p, !tbaa !4
  %q = getelementptr float, ptr %p, i64 %i
  store float 2.0, ptr %q, !tbaa !5
  %punned = load i32, ptr %p, !tbaa !4
  ret i32 %punned
}

define i32 @so_do_scopes(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !9
  store i32 2, ptr %q, !noalias !9
  %kept = load i32, ptr %p, !alias.scope !9
  ret i32 %kept
}

define i32 @unless_they_start_anew(ptr %p, ptr %q, i1 %again) {
entry:
  br label %body
body:
  call void @llvm.experimental.noalias.scope.decl(metadata !9)
  %seen = load i32, ptr %p, !alias.scope !9
  store i32 2, ptr %q, !noalias !9
  br i1 %again, label %body, label %done
done:
  ret i32 %seen
}

define i32 @a_barrier_hides_what_was_stored(ptr noalias %p) {
  store i32 1, ptr %p
  call void @llvm.amdgcn.s.barrier()
  %seen = load i32, ptr %p
  ret i32 %seen
}

define i32 @equal_buffer_loads_are_one(ptr addrspace(8) %buffer, i32 %at, ptr %p) {
  %a = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %at, i32 0, i32 0)
  %b = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %at, i32 0, i32 0)
  store i32 %b, ptr %p
  %c = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %at, i32 0, i32 0)
  %sum = add i32 %a, %c
  ret i32 %sum
}

define void @a_sum_is_held_through_a_loop(ptr noalias %sum, ptr noalias %from, ptr noalias %scale, ptr %end) {
entry:
  br label %test
test:
  %at = phi ptr [ %from, %entry ], [ %next, %body ]
  %goes_on = icmp ne ptr %at, %end
  br i1 %goes_on, label %body, label %done
body:
  %term = load i32, ptr %at
  %factor = load i32, ptr %scale
  %old = load i32, ptr %sum
  %product = mul i32 %term, %factor
  %new = add i32 %old, %product
  store i32 %new, ptr %sum
  %next = getelementptr i32, ptr %at, i64 1
  br label %test
done:
  ret void
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
!6 = !{!1, !1, i64 0}
!7 = distinct !{!7}
!8 = distinct !{!8, !7}
!9 = !{!8}

; ---- becomes ----

define i32 @types_tell_accesses_apart(ptr %v0, ptr %v1, ptr %v2) {
b0:
  store i32 1, ptr %v0, align 4
  store float 2.0, ptr %v1, align 4
  store i8 3, ptr %v2, align 1
  %v3 = load i32, ptr %v0, align 4
  %v4 = add i32 %v3, 1
  ret i32 %v4
}

define i32 @but_not_within_one_array(ptr %v0, i64 %v1) {
b0:
  store i32 1, ptr %v0, align 4
  %v2 = shl i64 %v1, 2
  %v3 = getelementptr i8, ptr %v0, i64 %v2
  store float 2.0, ptr %v3, align 4
  %v4 = load i32, ptr %v0, align 4
  ret i32 %v4
}

define i32 @so_do_scopes(ptr %v0, ptr %v1) {
b0:
  store i32 1, ptr %v0, align 4
  store i32 2, ptr %v1, align 4
  ret i32 1
}

define i32 @unless_they_start_anew(ptr %v0, ptr %v1, i1 %v2) {
b0:
  br label %b1
b1:
  %v3 = load i32, ptr %v0, align 4
  store i32 2, ptr %v1, align 4
  br i1 %v2, label %b1, label %b2
b2:
  ret i32 %v3
}

define i32 @a_barrier_hides_what_was_stored(ptr noalias %v0) {
b0:
  store i32 1, ptr %v0, align 4
  call void @llvm.amdgcn.s.barrier()
  %v1 = load i32, ptr %v0, align 4
  ret i32 %v1
}

define i32 @equal_buffer_loads_are_one(ptr addrspace(8) %v0, i32 %v1, ptr %v2) {
b0:
  %v3 = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %v0, i32 %v1, i32 0, i32 0)
  store i32 %v3, ptr %v2, align 4
  %v4 = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %v0, i32 %v1, i32 0, i32 0)
  %v5 = add i32 %v3, %v4
  ret i32 %v5
}

define void @a_sum_is_held_through_a_loop(ptr noalias %v0, ptr noalias %v1, ptr noalias %v2, ptr %v3) {
b0:
  %v4 = icmp ne ptr %v1, %v3
  br i1 %v4, label %b3, label %b2
b1:
  %v5 = phi i32 [ %v13, %b3 ], [ %v9, %b1 ]
  %v6 = phi ptr [ %v1, %b3 ], [ %v10, %b1 ]
  %v7 = load i32, ptr %v6, align 4
  %v8 = mul i32 %v7, %v12
  %v9 = add i32 %v5, %v8
  %v10 = getelementptr i8, ptr %v6, i64 4
  %v11 = icmp ne ptr %v10, %v3
  br i1 %v11, label %b1, label %b4
b2:
  ret void
b3:
  %v12 = load i32, ptr %v2, align 4
  %v13 = load i32, ptr %v0, align 4
  br label %b1
b4:
  store i32 %v9, ptr %v0, align 4
  br label %b2
}
