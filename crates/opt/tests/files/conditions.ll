declare void @use(i32)
declare void @llvm.assume(i1)

define void @a_test_decides_those_below_it(i32 %x, i32 %y) {
  %small = icmp ult i32 %x, 10
  %less = icmp slt i32 %x, %y
  %both = select i1 %small, i1 %less, i1 false
  br i1 %both, label %inside, label %out
inside:
  %smaller = icmp slt i32 %x, 20
  %same = icmp eq i32 %y, %x
  %unknown = icmp ult i32 %x, 5
  %a = zext i1 %smaller to i32
  %b = zext i1 %same to i32
  %c = zext i1 %unknown to i32
  call void @use(i32 %a)
  call void @use(i32 %b)
  call void @use(i32 %c)
  br label %out
out:
  %after = zext i1 %small to i32
  call void @use(i32 %after)
  ret void
}

define void @a_case_is_a_constant(i32 %x) {
  switch i32 %x, label %other [ i32 3, label %three ]
three:
  %square = mul i32 %x, %x
  call void @use(i32 %square)
  ret void
other:
  call void @use(i32 %x)
  ret void
}

define i32 @an_assumption_gives_a_sign(i32 %stride) {
  %is_positive = icmp sgt i32 %stride, 0
  call void @llvm.assume(i1 %is_positive)
  %half = sdiv i32 %stride, 2
  ret i32 %half
}

define i32 @but_not_if_it_may_not_be_reached(i32 %stride) {
  call void @use(i32 0)
  %is_positive = icmp sgt i32 %stride, 0
  call void @llvm.assume(i1 %is_positive)
  %half = sdiv i32 %stride, 2
  ret i32 %half
}

define i32 @a_select_repeats_a_phi(i1 %more, i32 %old, ptr %p) {
entry:
  br i1 %more, label %step, label %join
step:
  %new = load i32, ptr %p
  br label %join
join:
  %either = phi i32 [ %new, %step ], [ %old, %entry ]
  %result = select i1 %more, i32 %either, i32 %old
  ret i32 %result
}

define void @a_flag_is_threaded(i1 %leaves) {
entry:
  br i1 %leaves, label %early, label %late
early:
  call void @use(i32 1)
  br label %cleanup
late:
  call void @use(i32 2)
  br label %cleanup
cleanup:
  %flag = phi i32 [ 2, %early ], [ 0, %late ]
  switch i32 %flag, label %done [ i32 0, label %rest ]
rest:
  call void @use(i32 3)
  br label %done
done:
  ret void
}

define i32 @masked_loads_share_one_branch(i1 %mask, ptr %p, i32 %n) {
entry:
  br i1 %mask, label %first, label %between
first:
  %a = load i32, ptr %p
  br label %between
between:
  %x = phi i32 [ %a, %first ], [ 0, %entry ]
  %scaled = mul i32 %x, %n
  %q = getelementptr i32, ptr %p, i32 %n
  br i1 %mask, label %second, label %done
second:
  %b = load i32, ptr %q
  br label %done
done:
  %y = phi i32 [ %b, %second ], [ 0, %between ]
  %sum = add i32 %scaled, %y
  ret i32 %sum
}

define void @so_do_a_masked_load_and_its_store(i1 %mask, ptr %p, ptr %q) {
entry:
  br i1 %mask, label %first, label %between
first:
  %a = load i32, ptr %p
  br label %between
between:
  %x = phi i32 [ %a, %first ], [ 0, %entry ]
  %square = mul i32 %x, %x
  br i1 %mask, label %second, label %done
second:
  store i32 %square, ptr %q
  br label %done
done:
  ret void
}

define void @a_counter_decides_a_mask(ptr %p, i32 %lane) {
entry:
  %low = and i32 %lane, 7
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 8
  %index = or i32 %next, %low
  %is_inside = icmp ult i32 %index, 2000
  store volatile i1 %is_inside, ptr %p
  %goes_on = icmp slt i32 %next, 1992
  br i1 %goes_on, label %loop, label %done
done:
  ret void
}

define void @a_wide_counter_with_a_small_bound_is_narrowed(ptr %p, i64 %n) {
entry:
  %bound = call i64 @llvm.smin.i64(i64 %n, i64 16)
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp slt i64 %i, %bound
  br i1 %goes_on, label %body, label %done
body:
  store volatile i64 %i, ptr %p
  %next = add i64 %i, 1
  br label %test
done:
  ret void
}

define void @a_masked_store_joins_the_loads_before_it(i1 %c, ptr %p, ptr %q) {
entry:
  br i1 %c, label %first, label %between
first:
  %x = load i32, ptr %p
  br label %between
between:
  %x.any = phi i32 [ %x, %first ], [ 0, %entry ]
  %square = mul i32 %x.any, %x.any
  br i1 %c, label %second, label %after
second:
  %y = load i32, ptr %q
  br label %after
after:
  %y.any = phi i32 [ %y, %second ], [ 0, %between ]
  %sum = add i32 %square, %y.any
  br i1 %c, label %third, label %done
third:
  store i32 %sum, ptr %p
  br label %done
done:
  ret void
}

; ---- becomes ----

define void @a_test_decides_those_below_it(i32 %v0, i32 %v1) {
b0:
  %v2 = icmp ult i32 %v0, 10
  %v3 = icmp slt i32 %v0, %v1
  %v4 = and i1 %v2, %v3
  br i1 %v4, label %b1, label %b2
b1:
  %v5 = icmp ult i32 %v0, 5
  %v6 = zext i1 %v5 to i32
  call void @use(i32 1)
  call void @use(i32 0)
  call void @use(i32 %v6)
  br label %b2
b2:
  %v7 = zext i1 %v2 to i32
  call void @use(i32 %v7)
  ret void
}

define void @a_case_is_a_constant(i32 %v0) {
b0:
  switch i32 %v0, label %b2 [
    i32 3, label %b1
  ]
b1:
  call void @use(i32 9)
  ret void
b2:
  call void @use(i32 %v0)
  ret void
}

define i32 @an_assumption_gives_a_sign(i32 %v0) {
b0:
  %v1 = lshr i32 %v0, 1
  ret i32 %v1
}

define i32 @but_not_if_it_may_not_be_reached(i32 %v0) {
b0:
  call void @use(i32 0)
  %v1 = sdiv i32 %v0, 2
  ret i32 %v1
}

define i32 @a_select_repeats_a_phi(i1 %v0, i32 %v1, ptr %v2) {
b0:
  br i1 %v0, label %b1, label %b2
b1:
  %v3 = load i32, ptr %v2, align 4
  br label %b2
b2:
  %v4 = phi i32 [ %v1, %b0 ], [ %v3, %b1 ]
  ret i32 %v4
}

define void @a_flag_is_threaded(i1 %v0) {
b0:
  br i1 %v0, label %b2, label %b1
b1:
  call void @use(i32 2)
  call void @use(i32 3)
  br label %b3
b2:
  call void @use(i32 1)
  br label %b3
b3:
  ret void
}

define i32 @masked_loads_share_one_branch(i1 %v0, ptr %v1, i32 %v2) {
b0:
  br i1 %v0, label %b1, label %b2
b1:
  %v3 = sext i32 %v2 to i64
  %v4 = shl nsw i64 %v3, 2
  %v5 = getelementptr i8, ptr %v1, i64 %v4
  %v6 = load i32, ptr %v1, align 4
  %v7 = load i32, ptr %v5, align 4
  br label %b2
b2:
  %v8 = phi i32 [ 0, %b0 ], [ %v6, %b1 ]
  %v9 = phi i32 [ 0, %b0 ], [ %v7, %b1 ]
  %v10 = mul i32 %v8, %v2
  %v11 = add i32 %v10, %v9
  ret i32 %v11
}

define void @so_do_a_masked_load_and_its_store(i1 %v0, ptr %v1, ptr %v2) {
b0:
  br i1 %v0, label %b1, label %b2
b1:
  %v3 = load i32, ptr %v1, align 4
  %v4 = mul i32 %v3, %v3
  store i32 %v4, ptr %v2, align 4
  br label %b2
b2:
  ret void
}

define void @a_counter_decides_a_mask(ptr %v0, i32 %v1) {
b0:
  br label %b1
b1:
  %v2 = phi i32 [ 0, %b0 ], [ %v3, %b1 ]
  %v3 = add nuw nsw i32 %v2, 8
  store volatile i1 true, ptr %v0, align 1
  %v4 = icmp slt i32 %v3, 1992
  br i1 %v4, label %b1, label %b2
b2:
  ret void
}

define void @a_wide_counter_with_a_small_bound_is_narrowed(ptr %v0, i64 %v1) {
b0:
  %v2 = call i64 @llvm.smin.i64(i64 %v1, i64 16)
  %v3 = call i64 @llvm.smax.i64(i64 %v2, i64 -1)
  %v4 = trunc i64 %v3 to i32
  %v5 = icmp sgt i32 %v4, 0
  br i1 %v5, label %b1, label %b2
b1:
  %v6 = phi i32 [ 0, %b0 ], [ %v8, %b1 ]
  %v7 = zext i32 %v6 to i64
  store volatile i64 %v7, ptr %v0, align 8
  %v8 = add nuw nsw i32 %v6, 1
  %v9 = icmp slt i32 %v8, %v4
  br i1 %v9, label %b1, label %b2
b2:
  ret void
}

define void @a_masked_store_joins_the_loads_before_it(i1 %v0, ptr %v1, ptr %v2) {
b0:
  br i1 %v0, label %b1, label %b2
b1:
  %v3 = load i32, ptr %v1, align 4
  %v4 = load i32, ptr %v2, align 4
  %v5 = mul i32 %v3, %v3
  %v6 = add i32 %v5, %v4
  store i32 %v6, ptr %v1, align 4
  br label %b2
b2:
  ret void
}
