declare void @use(ptr)
declare i32 @setjmp(ptr) returns_twice
declare void @abort() noreturn

define void @one_after_another(i1 %fails, i1 %fails_later) {
entry:
  %small = alloca [16 x i8], align 32
  %large = alloca [64 x i8], align 4
  %unmarked = alloca [8 x i8]
  call void @use(ptr %unmarked)
  call void @llvm.lifetime.start.p0(ptr %small)
  call void @use(ptr %small)
  br i1 %fails, label %stop, label %next
next:
  call void @llvm.lifetime.end.p0(ptr %small)
  call void @llvm.lifetime.start.p0(ptr %large)
  call void @use(ptr %large)
  br i1 %fails_later, label %stop, label %done
done:
  call void @llvm.lifetime.end.p0(ptr %large)
  ret void
stop:
  call void @abort()
  unreachable
}

define void @alive_round_a_loop(i1 %again) {
entry:
  %first = alloca [16 x i8]
  %second = alloca [32 x i8]
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  call void @use(ptr %second)
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @only_what_is_alive_at_setjmp_keeps_its_own() {
  %kept = alloca [64 x i8]
  %first = alloca [32 x i8]
  %second = alloca [16 x i8]
  call void @llvm.lifetime.start.p0(ptr %kept)
  call i32 @setjmp(ptr %kept)
  call void @llvm.lifetime.end.p0(ptr %kept)
  call void @llvm.lifetime.start.p0(ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  call void @use(ptr %second)
  ret void
}

define i32 @promotion_comes_first(i32 %x) {
  %cell = alloca i32
  %array = alloca [32 x i8]
  call void @llvm.lifetime.start.p0(ptr %cell)
  store i32 %x, ptr %cell
  %y = load i32, ptr %cell
  call void @llvm.lifetime.end.p0(ptr %cell)
  call void @llvm.lifetime.start.p0(ptr %array)
  call void @use(ptr %array)
  ret i32 %y
}

define void @a_start_of_either_stops_all_sharing(i1 %which) {
  %first = alloca [16 x i8]
  %second = alloca [32 x i8]
  call void @llvm.lifetime.start.p0(i64 16, ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end.p0(i64 16, ptr %first)
  call void @llvm.lifetime.start.p0(i64 32, ptr %second)
  %either = select i1 %which, ptr %first, ptr %second
  call void @llvm.lifetime.start.p0(i64 16, ptr %either)
  call void @use(ptr %either)
  call void @use(ptr %second)
  ret void
}

define void @a_protector_keeps_arrays_from_the_rest() sspstrong {
  %array = alloca [32 x i8]
  %pointer = alloca ptr
  call void @llvm.lifetime.start.p0(ptr %array)
  call void @use(ptr %array)
  call void @llvm.lifetime.end.p0(ptr %array)
  call void @llvm.lifetime.start.p0(ptr %pointer)
  call void @use(ptr %pointer)
  ret void
}

; ---- becomes ----

define void @one_after_another(i1 %v0, i1 %v1) {
b0:
  %v2 = alloca i8, i64 64, align 32
  %v3 = alloca i8, i64 8, align 1
  call void @use(ptr %v3)
  call void @use(ptr %v2)
  br i1 %v0, label %b3, label %b1
b1:
  call void @use(ptr %v2)
  br i1 %v1, label %b3, label %b2
b2:
  ret void
b3:
  call void @abort()
  unreachable
}

define void @alive_round_a_loop(i1 %v0) {
b0:
  %v1 = alloca i8, i64 16, align 1
  %v2 = alloca i8, i64 32, align 1
  br label %b1
b1:
  call void @use(ptr %v1)
  call void @use(ptr %v2)
  br i1 %v0, label %b1, label %b2
b2:
  ret void
}

define void @only_what_is_alive_at_setjmp_keeps_its_own() {
b0:
  %v0 = alloca i8, i64 32, align 1
  %v1 = alloca i8, i64 64, align 1
  %v2 = call i32 @setjmp(ptr %v1)
  call void @use(ptr %v0)
  call void @use(ptr %v0)
  ret void
}

define i32 @promotion_comes_first(i32 %v0) {
b0:
  %v1 = alloca i8, i64 32, align 1
  call void @use(ptr %v1)
  ret i32 %v0
}

define void @a_start_of_either_stops_all_sharing(i1 %v0) {
b0:
  %v1 = alloca i8, i64 16, align 1
  %v2 = alloca i8, i64 32, align 1
  call void @use(ptr %v1)
  %v3 = select i1 %v0, ptr %v1, ptr %v2
  call void @use(ptr %v3)
  call void @use(ptr %v2)
  ret void
}

define void @a_protector_keeps_arrays_from_the_rest() #3 {
b0:
  %v0 = alloca i8, i64 32, align 1
  %v1 = alloca i8, i64 8, align 8
  call void @use(ptr %v0)
  call void @use(ptr %v1)
  ret void
}
