declare i1 @test(i32)

define void @pointers_share_a_uniform_base(ptr %p, i64 %stride, i32 %lane) {
entry:
  %small = and i32 %lane, 255
  %index = zext i32 %small to i64
  %a = getelementptr i32, ptr %p, i64 %index
  %b = getelementptr [16 x i32], ptr %p, i64 %index
  br label %loop
loop:
  %x = phi ptr [ %a, %entry ], [ %x.next, %loop ]
  %y = phi ptr [ %b, %entry ], [ %y.next, %loop ]
  %value = load i32, ptr %x
  store i32 %value, ptr %y
  %x.next = getelementptr i8, ptr %x, i64 %stride
  %y.next = getelementptr i8, ptr %y, i64 %stride
  %again = call i1 @test(i32 %value)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @a_product_becomes_a_sum(i32 %stride, i32 %start, i32 %lane) {
entry:
  br label %loop
loop:
  %k = phi i32 [ 0, %entry ], [ %next, %loop ]
  %row = add i32 %k, %lane
  %offset = mul i32 %row, %stride
  %element = add i32 %offset, %start
  %bytes = shl i32 %element, 2
  %next = add i32 %k, 32
  %again = call i1 @test(i32 %bytes)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @an_index_that_may_wrap_stays(ptr %p, i32 %stride, i32 %lane) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %lane, %entry ], [ %next, %loop ]
  %address = getelementptr i32, ptr %p, i32 %i
  %value = load i32, ptr %address
  %next = add i32 %i, %stride
  %again = call i1 @test(i32 %value)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @the_index_into_a_ring_of_one_is_zero() {
entry:
  br label %loop
loop:
  %slot = phi i32 [ 0, %entry ], [ %wrapped, %loop ]
  %next = add i32 %slot, 1
  %fits = icmp slt i32 %next, 1
  %wrapped = select i1 %fits, i32 %next, i32 0
  %again = call i1 @test(i32 %wrapped)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @a_test_at_the_top_bounds_a_counter() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp slt i32 %i, 24800
  br i1 %goes_on, label %body, label %exit
body:
  %row = sdiv i32 %i, 64
  %ignored = call i1 @test(i32 %row)
  %next = add i32 %i, 8
  br label %loop
exit:
  ret void
}

; ---- becomes ----

define void @pointers_share_a_uniform_base(ptr %v0, i64 %v1, i32 %v2) {
b0:
  %v3 = and i32 %v2, 255
  %v4 = shl nuw nsw i32 %v3, 2
  %v5 = zext i32 %v4 to i64
  %v6 = shl nuw nsw i32 %v3, 6
  %v7 = zext i32 %v6 to i64
  br label %b1
b1:
  %v8 = phi ptr [ %v0, %b0 ], [ %v13, %b2 ]
  %v9 = getelementptr i8, ptr %v8, i64 %v5
  %v10 = getelementptr i8, ptr %v8, i64 %v7
  %v11 = load i32, ptr %v9, align 4
  store i32 %v11, ptr %v10, align 4
  %v12 = call i1 @test(i32 %v11)
  %v13 = getelementptr i8, ptr %v8, i64 %v1
  br i1 %v12, label %b2, label %b3
b2:
  br label %b1
b3:
  ret void
}

define void @a_product_becomes_a_sum(i32 %v0, i32 %v1, i32 %v2) {
b0:
  %v3 = shl i32 %v1, 2
  %v4 = mul i32 %v2, %v0
  %v5 = shl i32 %v4, 2
  %v6 = add i32 %v3, %v5
  %v7 = shl i32 %v0, 7
  br label %b1
b1:
  %v8 = phi i32 [ %v6, %b0 ], [ %v10, %b2 ]
  %v9 = call i1 @test(i32 %v8)
  %v10 = add i32 %v8, %v7
  br i1 %v9, label %b2, label %b3
b2:
  br label %b1
b3:
  ret void
}

define void @an_index_that_may_wrap_stays(ptr %v0, i32 %v1, i32 %v2) {
b0:
  br label %b1
b1:
  %v3 = phi i32 [ %v2, %b0 ], [ %v8, %b2 ]
  %v4 = sext i32 %v3 to i64
  %v5 = shl nsw i64 %v4, 2
  %v6 = getelementptr i8, ptr %v0, i64 %v5
  %v7 = load i32, ptr %v6, align 4
  %v8 = add i32 %v3, %v1
  %v9 = call i1 @test(i32 %v7)
  br i1 %v9, label %b2, label %b3
b2:
  br label %b1
b3:
  ret void
}

define void @the_index_into_a_ring_of_one_is_zero() {
b0:
  br label %b1
b1:
  %v0 = call i1 @test(i32 0)
  br i1 %v0, label %b2, label %b3
b2:
  br label %b1
b3:
  ret void
}

define void @a_test_at_the_top_bounds_a_counter() {
b0:
  br label %b1
b1:
  %v0 = phi i32 [ 0, %b0 ], [ %v3, %b2 ]
  %v1 = lshr i32 %v0, 6
  %v2 = call i1 @test(i32 %v1)
  %v3 = add nuw nsw i32 %v0, 8
  %v4 = icmp slt i32 %v3, 24800
  br i1 %v4, label %b2, label %b3
b2:
  br label %b1
b3:
  ret void
}
