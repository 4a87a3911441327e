declare void @use(i32)
declare void @note(i1)
declare void @real(float)
@weak = extern_weak global i32

define void @rows_share_their_product(i32 %stride) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %row = and i32 %lane, 15
  %column = lshr i32 %lane, 4
  %first = mul i32 %row, %stride
  %a = add i32 %first, %column
  call void @use(i32 %a)
  %below = xor i32 %row, 16
  %second = mul i32 %below, %stride
  %b = add i32 %second, %column
  call void @use(i32 %b)
  ret void
}

define i32 @uniform_terms_meet(i32 %x, i32 %y) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %a = add i32 %x, %lane
  %b = add i32 %a, %y
  ret i32 %b
}

define i32 @a_sum_does_not_lose_nsw(i32 %x, i32 %y) {
  %a = add nsw i32 %x, 4
  %b = add nsw i32 %a, %y
  ret i32 %b
}

define i32 @bits_are_counted(i32 %x) {
  %a = lshr i32 %x, 1
  %b = and i32 %a, u0x55555555
  %pairs = sub i32 %x, %b
  %c = and i32 %pairs, u0x33333333
  %d = lshr i32 %pairs, 2
  %e = and i32 %d, u0x33333333
  %nibbles = add i32 %e, %c
  %f = lshr i32 %nibbles, 4
  %g = add i32 %f, %nibbles
  %bytes = and i32 %g, u0x0F0F0F0F
  %h = mul i32 %bytes, u0x01010101
  %n = lshr i32 %h, 24
  ret i32 %n
}

define void @comparisons_of_one_pair_join(i32 %x, i32 %y, float %f, float %g) {
  %less = icmp slt i32 %x, %y
  %equal = icmp eq i32 %y, %x
  %at_most = or i1 %less, %equal
  call void @note(i1 %at_most)
  %below = icmp ult i32 %x, %y
  %unlike = and i1 %less, %below
  call void @note(i1 %unlike)
  %p = fcmp oge float %f, %g
  %q = fcmp uge float %g, %f
  %same = and i1 %p, %q
  call void @note(i1 %same)
  ret void
}

define i64 @pointers_compare_as_their_offsets(ptr %p, i64 %i) {
  %x = getelementptr i32, ptr %p, i64 %i
  %y = getelementptr i32, ptr %x, i64 3
  %apart = icmp ne ptr %x, %y
  call void @note(i1 %apart)
  %absent = icmp eq ptr @weak, null
  call void @note(i1 %absent)
  %end = ptrtoint ptr %y to i64
  %start = ptrtoint ptr %p to i64
  %bytes = sub i64 %end, %start
  ret i64 %bytes
}

define void @floats_fold_where_they_are_exact(float %x) {
  %a = call float @llvm.fma.f32(float 2.0, float 3.0, float 0.5)
  %b = call float @llvm.rint.f32(float %a)
  %c = call float @llvm.ldexp.f32.i32(float %b, i32 -2)
  call void @real(float %c)
  %half = fdiv float %x, 2.0
  call void @real(float %half)
  %third = fdiv float %x, 3.0
  call void @real(float %third)
  %wide = fpext float %x to double
  %exact = fmul double %wide, 1.5
  %d = fptrunc double %exact to float
  call void @real(float %d)
  %inexact = fmul double %wide, 0.1
  %e = fptrunc double %inexact to float
  call void @real(float %e)
  %negative_normal = call i1 @llvm.is.fpclass.f32(float -2.0, i32 8)
  call void @note(i1 %negative_normal)
  %nan = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
  call void @note(i1 %nan)
  ret void
}

define i8 @a_byte_travels_in_a_word(i32 %x) {
  %byte = trunc i32 %x to i8
  %padded = insertelement <4 x i8> undef, i8 %byte, i32 0
  %word = bitcast <4 x i8> %padded to i32
  %moved = call i32 @llvm.amdgcn.ds.swizzle(i32 %word, i32 1)
  %bytes = bitcast i32 %moved to <4 x i8>
  %low = extractelement <4 x i8> %bytes, i32 0
  ret i8 %low
}
; ---- becomes ----

define void @rows_share_their_product(i32 %v0) {
b0:
  %v1 = call i32 @llvm.amdgcn.workitem.id.x()
  %v2 = and i32 %v1, 15
  %v3 = lshr i32 %v1, 4
  %v4 = mul i32 %v2, %v0
  %v5 = add i32 %v4, %v3
  call void @use(i32 %v5)
  %v6 = shl i32 %v0, 4
  %v7 = add i32 %v5, %v6
  call void @use(i32 %v7)
  ret void
}

define i32 @uniform_terms_meet(i32 %v0, i32 %v1) {
b0:
  %v2 = call i32 @llvm.amdgcn.workitem.id.x()
  %v3 = add i32 %v0, %v1
  %v4 = add i32 %v3, %v2
  ret i32 %v4
}

define i32 @a_sum_does_not_lose_nsw(i32 %v0, i32 %v1) {
b0:
  %v2 = add nsw i32 %v0, 4
  %v3 = add nsw i32 %v2, %v1
  ret i32 %v3
}

define i32 @bits_are_counted(i32 %v0) {
b0:
  %v1 = call i32 @llvm.ctpop.i32(i32 %v0)
  ret i32 %v1
}

define void @comparisons_of_one_pair_join(i32 %v0, i32 %v1, float %v2, float %v3) {
b0:
  %v4 = icmp slt i32 %v0, %v1
  %v5 = icmp sle i32 %v0, %v1
  call void @note(i1 %v5)
  %v6 = icmp ult i32 %v0, %v1
  %v7 = and i1 %v4, %v6
  call void @note(i1 %v7)
  %v8 = fcmp oeq float %v2, %v3
  call void @note(i1 %v8)
  ret void
}

define i64 @pointers_compare_as_their_offsets(ptr %v0, i64 %v1) {
b0:
  %v2 = shl i64 %v1, 2
  call void @note(i1 true)
  %v3 = icmp eq ptr @weak, null
  call void @note(i1 %v3)
  %v4 = add i64 %v2, 12
  ret i64 %v4
}

define void @floats_fold_where_they_are_exact(float %v0) {
b0:
  call void @real(float 1.5)
  %v1 = fmul float %v0, 0.5
  call void @real(float %v1)
  %v2 = fdiv float %v0, 3.0
  call void @real(float %v2)
  %v3 = fpext float %v0 to double
  %v4 = fmul float %v0, 1.5
  call void @real(float %v4)
  %v5 = fmul double %v3, 0.1
  %v6 = fptrunc double %v5 to float
  call void @real(float %v6)
  call void @note(i1 true)
  %v7 = fcmp uno float %v0, %v0
  call void @note(i1 %v7)
  ret void
}

define i8 @a_byte_travels_in_a_word(i32 %v0) {
b0:
  %v1 = call i32 @llvm.amdgcn.ds.swizzle(i32 %v0, i32 1)
  %v2 = trunc i32 %v1 to i8
  ret i8 %v2
}
