define internal i32 @twice(i32 %x) {
  %result = add i32 %x, %x
  ret i32 %result
}

define internal i32 @four_times(i32 %x) {
  %half = call i32 @twice(i32 %x)
  %result = call i32 @twice(i32 %half)
  ret i32 %result
}

define internal i32 @apart(i32 %x) noinline {
  ret i32 %x
}

define internal void @ping() {
  call void @pong()
  ret void
}

define internal void @pong() {
  call void @ping()
  ret void
}

define internal void @overwrite(ptr byval([4 x i32]) align 4 %copy) {
  store volatile i32 1, ptr %copy
  ret void
}

define i32 @nested_calls(i32 %x) {
  %a = call i32 @four_times(i32 %x)
  %b = call i32 @apart(i32 %a)
  ret i32 %b
}

define void @recursion_ends() {
  call void @ping()
  ret void
}

define void @a_byval_argument_is_copied(ptr %p) {
  call void @overwrite(ptr byval([4 x i32]) align 4 %p)
  ret void
}

; ---- becomes ----

define i32 @nested_calls(i32 %v0) {
b0:
  %v1 = shl i32 %v0, 2
  %v2 = call i32 @apart(i32 %v1)
  ret i32 %v2
}

define void @recursion_ends() {
b0:
  call void @ping()
  ret void
}

define void @a_byval_argument_is_copied(ptr %v0) {
b0:
  %v1 = alloca i8, i64 16, align 4
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %v1, ptr align 4 %v0, i64 16, i1 false)
  store volatile i32 1, ptr %v1, align 4
  ret void
}
