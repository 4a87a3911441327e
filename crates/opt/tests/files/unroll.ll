declare i32 @llvm.amdgcn.readfirstlane.i32(i32)

define void @a_counter_that_doubles(ptr %p) {
entry:
  br label %test
test:
  %i = phi i32 [ 1, %entry ], [ %next, %body ]
  %goes_on = icmp slt i32 %i, 8
  br i1 %goes_on, label %body, label %done
body:
  store volatile i32 %i, ptr %p
  %next = shl i32 %i, 1
  br label %test
done:
  ret void
}

define void @a_pointer_that_crosses_an_array(ptr %p) {
entry:
  %end = getelementptr inbounds i32, ptr %p, i64 2
  br label %test
test:
  %at = phi ptr [ %p, %entry ], [ %next, %body ]
  %goes_on = icmp ne ptr %at, %end
  br i1 %goes_on, label %body, label %done
body:
  store volatile i32 0, ptr %at
  %next = getelementptr inbounds i32, ptr %at, i64 1
  br label %test
done:
  ret void
}

define void @a_pragma_forbids_it(ptr %p) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp slt i32 %i, 2
  br i1 %goes_on, label %body, label %done
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %test, !llvm.loop !0
done:
  ret void
}

define void @a_pragma_asks_for_two(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp slt i32 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %test, !llvm.loop !2
done:
  ret void
}

define void @lanes_that_meet_keep_every_test(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp slt i32 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %n)
  store volatile i32 %first, ptr %p
  %next = add nsw i32 %i, 1
  br label %test, !llvm.loop !2
done:
  ret void
}

define void @an_index_follows_its_counter(ptr %p, i32 %offset, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %index = phi i32 [ %offset, %entry ], [ %next_index, %body ]
  %goes_on = icmp slt i32 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  store volatile i32 %index, ptr %p
  %next = add nsw i32 %i, 8
  %next_index = add i32 %next, %offset
  br label %test
done:
  ret void
}

define amdgpu_kernel void @two_loads_wait_together(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %more, %body ]
  %goes_on = icmp slt i32 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  %at = getelementptr i32, ptr %p, i32 %i
  %own = load i32, ptr %at
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own)
  %more = xor i32 %sum, %first
  %next = add nsw i32 %i, 1
  br label %test
done:
  store i32 %sum, ptr %p
  ret void
}

define void @unless_lanes_may_have_their_own_bounds(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %more, %body ]
  %goes_on = icmp slt i32 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  %at = getelementptr i32, ptr %p, i32 %i
  %own = load i32, ptr %at
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own)
  %more = xor i32 %sum, %first
  %next = add nsw i32 %i, 1
  br label %test
done:
  store i32 %sum, ptr %p
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.count", i32 2}

define void @a_wide_counter_that_passes_its_bound_at_once(ptr %p, i32 %block) {
entry:
  %start = sext i32 %block to i64
  %end = add nsw i64 %start, 32
  br label %test
test:
  %i = phi i64 [ %start, %entry ], [ %next, %body ]
  %goes_on = icmp slt i64 %i, %end
  br i1 %goes_on, label %body, label %done
body:
  store volatile i64 %i, ptr %p
  %next = add i64 %i, 64
  br label %test
done:
  ret void
}

define void @a_triangle_goes_from_outside(ptr %p) {
entry:
  br label %rows
rows:
  %i = phi i32 [ 1, %entry ], [ %i.next, %row.end ]
  %has.row = icmp slt i32 %i, 3
  br i1 %has.row, label %columns, label %done
columns:
  %j = phi i32 [ 0, %rows ], [ %j.next, %cell ]
  %has.column = icmp slt i32 %j, %i
  br i1 %has.column, label %cell, label %row.end
cell:
  store volatile i32 %j, ptr %p
  %j.next = add nsw i32 %j, 1
  br label %columns, !llvm.loop !90
row.end:
  %i.next = add nsw i32 %i, 1
  br label %rows, !llvm.loop !91
done:
  ret void
}

define void @copies_share_an_invariant(ptr %p, i32 %n, i32 %m) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %i.next, %next ]
  %goes.on = icmp slt i32 %i, 2
  br i1 %goes.on, label %body, label %done
body:
  %wanted = load volatile i1, ptr %p
  br i1 %wanted, label %write, label %next
write:
  %area = mul i32 %n, %m
  store volatile i32 %area, ptr %p
  br label %next
next:
  %i.next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

!90 = distinct !{!90, !92}
!91 = distinct !{!91, !92}
!92 = !{!"llvm.loop.unroll.enable"}

; ---- becomes ----

define void @a_counter_that_doubles(ptr %v0) {
b0:
  store volatile i32 1, ptr %v0, align 4
  store volatile i32 2, ptr %v0, align 4
  store volatile i32 4, ptr %v0, align 4
  ret void
}

define void @a_pointer_that_crosses_an_array(ptr %v0) {
b0:
  store volatile i32 0, ptr %v0, align 4
  %v1 = getelementptr inbounds i8, ptr %v0, i64 4
  store volatile i32 0, ptr %v1, align 4
  ret void
}

define void @a_pragma_forbids_it(ptr %v0) {
b0:
  br label %b1
b1:
  %v1 = phi i32 [ 0, %b0 ], [ %v2, %b1 ]
  store volatile i32 %v1, ptr %v0, align 4
  %v2 = add nuw nsw i32 %v1, 1
  %v3 = icmp slt i32 %v2, 2
  br i1 %v3, label %b1, label %b2
b2:
  ret void
}

define void @a_pragma_asks_for_two(ptr %v0, i32 %v1) {
b0:
  %v2 = call i32 @llvm.smax.i32(i32 %v1, i32 -2147483647)
  %v3 = add i32 %v2, -1
  %v4 = icmp sgt i32 %v3, 0
  br i1 %v4, label %b3, label %b4
b1:
  %v5 = phi i32 [ %v12, %b4 ], [ %v6, %b1 ]
  store volatile i32 %v5, ptr %v0, align 4
  %v6 = add nuw nsw i32 %v5, 1
  %v7 = icmp slt i32 %v6, %v1
  br i1 %v7, label %b1, label %b2
b2:
  ret void
b3:
  %v8 = phi i32 [ 0, %b0 ], [ %v10, %b3 ]
  store volatile i32 %v8, ptr %v0, align 4
  %v9 = or disjoint i32 %v8, 1
  store volatile i32 %v9, ptr %v0, align 4
  %v10 = add nuw nsw i32 %v8, 2
  %v11 = icmp slt i32 %v10, %v3
  br i1 %v11, label %b3, label %b4
b4:
  %v12 = phi i32 [ %v10, %b3 ], [ 0, %b0 ]
  %v13 = icmp slt i32 %v12, %v1
  br i1 %v13, label %b1, label %b2
}

define void @lanes_that_meet_keep_every_test(ptr %v0, i32 %v1) {
b0:
  %v2 = icmp sgt i32 %v1, 0
  br i1 %v2, label %b1, label %b2
b1:
  %v3 = phi i32 [ 0, %b0 ], [ %v8, %b3 ]
  %v4 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v1)
  store volatile i32 %v4, ptr %v0, align 4
  %v5 = or disjoint i32 %v3, 1
  %v6 = icmp slt i32 %v5, %v1
  br i1 %v6, label %b3, label %b2
b2:
  ret void
b3:
  %v7 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v1)
  store volatile i32 %v7, ptr %v0, align 4
  %v8 = add nuw nsw i32 %v3, 2
  %v9 = icmp slt i32 %v8, %v1
  br i1 %v9, label %b1, label %b2
}

define void @an_index_follows_its_counter(ptr %v0, i32 %v1, i32 %v2) {
b0:
  %v3 = icmp sgt i32 %v2, 0
  br i1 %v3, label %b1, label %b2
b1:
  %v4 = phi i32 [ 0, %b0 ], [ %v6, %b1 ]
  %v5 = add i32 %v4, %v1
  store volatile i32 %v5, ptr %v0, align 4
  %v6 = add nuw nsw i32 %v4, 8
  %v7 = icmp slt i32 %v6, %v2
  br i1 %v7, label %b1, label %b2
b2:
  ret void
}

define amdgpu_kernel void @two_loads_wait_together(ptr %v0, i32 %v1) {
b0:
  %v2 = call i32 @llvm.smax.i32(i32 %v1, i32 -2147483645)
  %v3 = add i32 %v2, -3
  %v4 = icmp sgt i32 %v3, 0
  br i1 %v4, label %b3, label %b4
b1:
  %v5 = phi i32 [ %v36, %b4 ], [ %v13, %b1 ]
  %v6 = phi i32 [ %v37, %b4 ], [ %v12, %b1 ]
  %v7 = zext i32 %v5 to i64
  %v8 = shl nuw nsw i64 %v7, 2
  %v9 = getelementptr i8, ptr %v0, i64 %v8
  %v10 = load i32, ptr %v9, align 4
  %v11 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v10)
  %v12 = xor i32 %v6, %v11
  %v13 = add nuw nsw i32 %v5, 1
  %v14 = icmp slt i32 %v13, %v1
  br i1 %v14, label %b1, label %b2
b2:
  %v15 = phi i32 [ %v12, %b1 ], [ %v37, %b4 ]
  store i32 %v15, ptr %v0, align 4
  ret void
b3:
  %v16 = phi i32 [ 0, %b0 ], [ %v34, %b3 ]
  %v17 = phi i32 [ 0, %b0 ], [ %v33, %b3 ]
  %v18 = zext i32 %v16 to i64
  %v19 = shl nuw nsw i64 %v18, 2
  %v20 = getelementptr i8, ptr %v0, i64 %v19
  %v21 = load <4 x i32>, ptr %v20, align 4
  %v22 = extractelement <4 x i32> %v21, i32 0
  %v23 = extractelement <4 x i32> %v21, i32 1
  %v24 = extractelement <4 x i32> %v21, i32 2
  %v25 = extractelement <4 x i32> %v21, i32 3
  %v26 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v22)
  %v27 = xor i32 %v17, %v26
  %v28 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v23)
  %v29 = xor i32 %v27, %v28
  %v30 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v24)
  %v31 = xor i32 %v29, %v30
  %v32 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v25)
  %v33 = xor i32 %v31, %v32
  %v34 = add nuw nsw i32 %v16, 4
  %v35 = icmp slt i32 %v34, %v3
  br i1 %v35, label %b3, label %b4
b4:
  %v36 = phi i32 [ %v34, %b3 ], [ 0, %b0 ]
  %v37 = phi i32 [ %v33, %b3 ], [ 0, %b0 ]
  %v38 = icmp slt i32 %v36, %v1
  br i1 %v38, label %b1, label %b2
}

define void @unless_lanes_may_have_their_own_bounds(ptr %v0, i32 %v1) {
b0:
  %v2 = icmp sgt i32 %v1, 0
  br i1 %v2, label %b1, label %b2
b1:
  %v3 = phi i32 [ 0, %b0 ], [ %v11, %b1 ]
  %v4 = phi i32 [ 0, %b0 ], [ %v10, %b1 ]
  %v5 = zext i32 %v3 to i64
  %v6 = shl nuw nsw i64 %v5, 2
  %v7 = getelementptr i8, ptr %v0, i64 %v6
  %v8 = load i32, ptr %v7, align 4
  %v9 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v8)
  %v10 = xor i32 %v4, %v9
  %v11 = add nuw nsw i32 %v3, 1
  %v12 = icmp slt i32 %v11, %v1
  br i1 %v12, label %b1, label %b2
b2:
  %v13 = phi i32 [ %v10, %b1 ], [ 0, %b0 ]
  store i32 %v13, ptr %v0, align 4
  ret void
}

define void @a_wide_counter_that_passes_its_bound_at_once(ptr %v0, i32 %v1) {
b0:
  %v2 = sext i32 %v1 to i64
  store volatile i64 %v2, ptr %v0, align 8
  ret void
}

define void @a_triangle_goes_from_outside(ptr %v0) {
b0:
  store volatile i32 0, ptr %v0, align 4
  store volatile i32 0, ptr %v0, align 4
  store volatile i32 1, ptr %v0, align 4
  ret void
}

define void @copies_share_an_invariant(ptr %v0, i32 %v1, i32 %v2) {
b0:
  %v3 = mul i32 %v1, %v2
  %v4 = load volatile i1, ptr %v0, align 1
  br i1 %v4, label %b1, label %b2
b1:
  store volatile i32 %v3, ptr %v0, align 4
  br label %b2
b2:
  %v5 = load volatile i1, ptr %v0, align 1
  br i1 %v5, label %b3, label %b4
b3:
  store volatile i32 %v3, ptr %v0, align 4
  br label %b4
b4:
  ret void
}
