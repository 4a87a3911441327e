declare void @use(ptr, ptr)

define void @neighbours_share_a_base(ptr %p, i32 %i) {
  %next = add nsw i32 %i, 5
  %a = getelementptr float, ptr %p, i32 %i
  %b = getelementptr float, ptr %p, i32 %next
  call void @use(ptr %a, ptr %b)
  ret void
}

define ptr @a_sum_that_may_wrap_keeps_its_constant(ptr %p, i32 %i) {
  %next = add i32 %i, 5
  %a = getelementptr float, ptr %p, i32 %next
  ret ptr %a
}

define ptr @known_bits_let_a_constant_out(ptr %p, i8 %x) {
  %wide = zext i8 %x to i32
  %row = shl i32 %wide, 4
  %index = or i32 %row, 3
  %a = getelementptr inbounds nuw i16, ptr %p, i32 %index
  ret ptr %a
}

; The base plus the index alone may lie outside the object.
define ptr @constants_go_last(ptr %p, i64 %i) {
  %a = getelementptr inbounds i8, ptr %p, i64 16
  %b = getelementptr inbounds i8, ptr %a, i64 %i
  %c = getelementptr inbounds i8, ptr %b, i64 4
  ret ptr %c
}

define i32 @an_access_uses_the_space_that_its_pointer_came_from(ptr addrspace(3) %p, i64 %i, i1 %c) {
  %generic = addrspacecast ptr addrspace(3) %p to ptr
  %a = getelementptr inbounds i32, ptr %generic, i64 %i
  %either = select i1 %c, ptr %a, ptr %generic
  %result = load i32, ptr %either
  ret i32 %result
}

@table = internal constant [3 x i16] [i16 1, i16 2, i16 3]
@replaceable = weak constant i16 4

define i16 @constant_data_is_read_at_once() {
  %a = load i16, ptr getelementptr (i16, ptr @table, i64 2)
  %b = load i16, ptr @replaceable
  %sum = add i16 %a, %b
  ret i16 %sum
}

@row = global [5 x i32] zeroinitializer
@open = weak global [5 x i32] zeroinitializer

define void @an_object_shows_its_size(ptr %p) {
  %object = alloca [32 x i8]
  %local.at = getelementptr i8, ptr %object, i64 8
  %local = call i64 @llvm.objectsize.i64.p0(ptr %local.at, i1 false, i1 true, i1 false)
  store volatile i64 %local, ptr %p
  %past.at = getelementptr i8, ptr %object, i64 40
  %past = call i64 @llvm.objectsize.i64.p0(ptr %past.at, i1 false, i1 true, i1 false)
  store volatile i64 %past, ptr %p
  %variable.at = getelementptr i8, ptr @row, i64 0
  %variable = call i64 @llvm.objectsize.i64.p0(ptr %variable.at, i1 false, i1 true, i1 false)
  store volatile i64 %variable, ptr %p
  %open.at = getelementptr i8, ptr @open, i64 0
  %open = call i64 @llvm.objectsize.i64.p0(ptr %open.at, i1 false, i1 true, i1 false)
  store volatile i64 %open, ptr %p
  ret void
}

; ---- becomes ----

define void @neighbours_share_a_base(ptr %v0, i32 %v1) {
b0:
  %v2 = sext i32 %v1 to i64
  %v3 = shl nsw i64 %v2, 2
  %v4 = getelementptr i8, ptr %v0, i64 %v3
  %v5 = getelementptr i8, ptr %v4, i64 20
  call void @use(ptr %v4, ptr %v5)
  ret void
}

define ptr @a_sum_that_may_wrap_keeps_its_constant(ptr %v0, i32 %v1) {
b0:
  %v2 = add i32 %v1, 5
  %v3 = sext i32 %v2 to i64
  %v4 = shl nsw i64 %v3, 2
  %v5 = getelementptr i8, ptr %v0, i64 %v4
  ret ptr %v5
}

define ptr @known_bits_let_a_constant_out(ptr %v0, i8 %v1) {
b0:
  %v2 = zext i8 %v1 to i32
  %v3 = shl nuw nsw i32 %v2, 5
  %v4 = zext i32 %v3 to i64
  %v5 = getelementptr inbounds nuw i8, ptr %v0, i64 %v4
  %v6 = getelementptr inbounds nuw i8, ptr %v5, i64 6
  ret ptr %v6
}

define ptr @constants_go_last(ptr %v0, i64 %v1) {
b0:
  %v2 = getelementptr i8, ptr %v0, i64 %v1
  %v3 = getelementptr i8, ptr %v2, i64 20
  ret ptr %v3
}

define i32 @an_access_uses_the_space_that_its_pointer_came_from(ptr addrspace(3) %v0, i64 %v1, i1 %v2) {
b0:
  %v3 = shl nsw i64 %v1, 2
  %v4 = getelementptr inbounds i8, ptr addrspace(3) %v0, i64 %v3
  %v5 = select i1 %v2, ptr addrspace(3) %v4, ptr addrspace(3) %v0
  %v6 = load i32, ptr addrspace(3) %v5, align 4
  ret i32 %v6
}

define i16 @constant_data_is_read_at_once() {
b0:
  %v0 = load i16, ptr @replaceable, align 2
  %v1 = add i16 %v0, 3
  ret i16 %v1
}

define void @an_object_shows_its_size(ptr %v0) {
b0:
  store volatile i64 24, ptr %v0, align 8
  store volatile i64 0, ptr %v0, align 8
  store volatile i64 20, ptr %v0, align 8
  %v1 = call i64 @llvm.objectsize.i64.p0(ptr @open, i1 false, i1 true, i1 false)
  store volatile i64 %v1, ptr %v0, align 8
  ret void
}
