declare void @use(i64)
declare i32 @llvm.amdgcn.readfirstlane.i32(i32)
declare void @llvm.assume(i1)

define i32 @constants_join_on_the_right(i32 %x) {
  %a = add i32 3, %x
  %b = sub i32 %a, 1
  %c = mul i32 %b, 8
  %d = udiv i32 %c, 1
  ret i32 %d
}

define i32 @known_bits_remove_a_mask_and_a_test(i8 %x) {
  %wide = zext i8 %x to i32
  %masked = and i32 %wide, 1023
  %small = icmp ult i32 %masked, 256
  call void @llvm.assume(i1 %small)
  %result = select i1 %small, i32 %masked, i32 7
  ret i32 %result
}

define i8 @unread_bits_need_no_mask(i32 %x, i32 %y) {
  %a = and i32 %x, 255
  %sum = add i32 %a, %y
  %low = trunc i32 %sum to i8
  ret i8 %low
}

define i64 @wide_arithmetic_that_fits_is_narrow(i16 %x, i8 %y) {
  %a = zext i16 %x to i64
  %b = zext i8 %y to i64
  %product = mul i64 %a, %b
  %quotient = sdiv i64 %product, 3
  ret i64 %quotient
}

define i32 @a_truncation_narrows_what_it_reads(i64 %x, i64 %y) {
  %product = mul i64 %x, %y
  %sum = add i64 %product, 5
  %low = trunc i64 %sum to i32
  ret i32 %low
}

define i32 @reads_of_lanes_merge_within_a_block(i32 %x, i1 %some) {
  %a = add nsw i32 %x, 1
  %b = add i32 %x, 1
  %c = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %a)
  %d = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %b)
  %e = mul i32 %c, %d
  br i1 %some, label %fewer, label %all
fewer:
  %f = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %a)
  ret i32 %f
all:
  ret i32 %e
}

; The first sum cannot be negative unless it is poison. The second can.
define i1 @a_fact_that_rests_on_a_flag_is_not_shared(i32 %x) {
  %natural = lshr i32 %x, 1
  %a = add nsw i32 %natural, 1
  %wide = sext i32 %a to i64
  call void @use(i64 %wide)
  %b = add i32 %natural, 1
  %negative = icmp slt i32 %b, 0
  ret i1 %negative
}

define i1 @a_freeze_hides_facts(i32 %x) {
  %natural = lshr i32 %x, 1
  %sum = add nsw i32 %natural, 1
  %frozen = freeze i32 %sum
  %negative = icmp slt i32 %frozen, 0
  ret i1 %negative
}

define <2 x i32> @a_frozen_lane_is_a_constant(i32 %x) {
  %half = insertelement <2 x i32> poison, i32 %x, i32 0
  %frozen = freeze <2 x i32> %half
  ret <2 x i32> %frozen
}

; The counter stays below 64, and the second phi feeds only itself.
define void @counters(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %idle = phi i32 [ 1, %entry ], [ %idle.next, %loop ]
  %idle.next = mul i32 %idle, 3
  %scaled = mul i64 %i, 12
  call void @use(i64 %scaled)
  %next = add i64 %i, 4
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; This counter steps over its bound.
define void @a_counter_that_misses_its_bound() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @use(i64 %i)
  %next = add i64 %i, 3
  %done = icmp eq i64 %next, 64
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

declare void @use_all(i8, i8, i8, i8, i16, i8, i8, i8)

define void @bit_counts_and_rotations_fold() {
  %abs = call i8 @llvm.abs.i8(i8 -5, i1 false)
  %leading = call i8 @llvm.ctlz.i8(i8 5, i1 false)
  %trailing = call i8 @llvm.cttz.i8(i8 0, i1 false)
  %ones = call i8 @llvm.ctpop.i8(i8 -2)
  %swapped = call i16 @llvm.bswap.i16(i16 258)
  %reversed = call i8 @llvm.bitreverse.i8(i8 6)
  %left = call i8 @llvm.fshl.i8(i8 1, i8 -128, i8 10)
  %right = call i8 @llvm.fshr.i8(i8 1, i8 -128, i8 2)
  call void @use_all(i8 %abs, i8 %leading, i8 %trailing, i8 %ones, i16 %swapped, i8 %reversed, i8 %left, i8 %right)
  ret void
}

; ---- becomes ----

define i32 @constants_join_on_the_right(i32 %v0) {
b0:
  %v1 = add i32 %v0, 2
  %v2 = shl i32 %v1, 3
  ret i32 %v2
}

define i32 @known_bits_remove_a_mask_and_a_test(i8 %v0) {
b0:
  %v1 = zext i8 %v0 to i32
  ret i32 %v1
}

define i8 @unread_bits_need_no_mask(i32 %v0, i32 %v1) {
b0:
  %v2 = add i32 %v0, %v1
  %v3 = trunc i32 %v2 to i8
  ret i8 %v3
}

define i64 @wide_arithmetic_that_fits_is_narrow(i16 %v0, i8 %v1) {
b0:
  %v2 = zext i16 %v0 to i32
  %v3 = zext i8 %v1 to i32
  %v4 = mul nuw nsw i32 %v2, %v3
  %v5 = udiv i32 %v4, 3
  %v6 = zext i32 %v5 to i64
  ret i64 %v6
}

define i32 @a_truncation_narrows_what_it_reads(i64 %v0, i64 %v1) {
b0:
  %v2 = trunc i64 %v0 to i32
  %v3 = trunc i64 %v1 to i32
  %v4 = mul i32 %v2, %v3
  %v5 = add i32 %v4, 5
  ret i32 %v5
}

define i32 @reads_of_lanes_merge_within_a_block(i32 %v0, i1 %v1) {
b0:
  %v2 = add i32 %v0, 1
  %v3 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v2)
  br i1 %v1, label %b1, label %b2
b1:
  %v4 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v2)
  ret i32 %v4
b2:
  %v5 = mul i32 %v3, %v3
  ret i32 %v5
}

define i1 @a_fact_that_rests_on_a_flag_is_not_shared(i32 %v0) {
b0:
  %v1 = lshr i32 %v0, 1
  %v2 = add nuw nsw i32 %v1, 1
  %v3 = zext i32 %v2 to i64
  call void @use(i64 %v3)
  %v4 = add nuw i32 %v1, 1
  %v5 = icmp slt i32 %v4, 0
  ret i1 %v5
}

define i1 @a_freeze_hides_facts(i32 %v0) {
b0:
  %v1 = lshr i32 %v0, 1
  %v2 = add nuw nsw i32 %v1, 1
  %v3 = freeze i32 %v2
  %v4 = icmp slt i32 %v3, 0
  ret i1 %v4
}

define <2 x i32> @a_frozen_lane_is_a_constant(i32 %v0) {
b0:
  %v1 = freeze i32 %v0
  %v2.0 = insertelement <2 x i32> poison, i32 %v1, i32 0
  %v2 = insertelement <2 x i32> %v2.0, i32 0, i32 1
  ret <2 x i32> %v2
}

define void @counters(ptr %v0) {
b0:
  br label %b1
b1:
  %v1 = phi i32 [ 0, %b0 ], [ %v4, %b1 ]
  %v2 = mul nuw nsw i32 %v1, 12
  %v3 = zext i32 %v2 to i64
  call void @use(i64 %v3)
  %v4 = add nuw nsw i32 %v1, 4
  %v5 = icmp eq i32 %v4, 64
  br i1 %v5, label %b2, label %b1
b2:
  ret void
}

define void @a_counter_that_misses_its_bound() {
b0:
  br label %b1
b1:
  %v0 = phi i64 [ 0, %b0 ], [ %v1, %b1 ]
  call void @use(i64 %v0)
  %v1 = add i64 %v0, 3
  %v2 = icmp eq i64 %v1, 64
  br i1 %v2, label %b2, label %b1
b2:
  ret void
}

define void @bit_counts_and_rotations_fold() {
b0:
  call void @use_all(i8 5, i8 5, i8 8, i8 7, i16 513, i8 96, i8 6, i8 96)
  ret void
}
