declare void @use(float)
declare float @llvm.fabs.f32(float)

define half @constants_fold() {
  %a = sitofp i32 -3 to float
  %b = fdiv float 1.0, %a
  %c = fneg float %b
  %d = fptrunc float %c to half
  ret half %d
}

define void @denormals_and_nans_depend_on_the_mode() {
  %tiny = fmul float 0x3810000000000000, 0.5
  call void @use(float %tiny)
  %nan = fdiv float 0.0, 0.0
  call void @use(float %nan)
  ret void
}

define float @only_the_right_zero_is_neutral(float %x) {
  %a = fadd float %x, -0.0
  %b = fsub float %a, 0.0
  %c = fadd nsz float %b, 0.0
  %d = fadd float 0.0, %c
  %e = fmul float %d, 1.0
  ret float %e
}

define i1 @signs_and_negated_comparisons(float %x) {
  %negative = fneg float %x
  %size = call float @llvm.fabs.f32(float %negative)
  %above = fcmp olt float 2.0, %size
  %not = xor i1 %above, true
  ret i1 %not
}

define float @a_wide_integer_that_fits_converts_narrow(i32 %x) {
  %wide = sext i32 %x to i64
  %float = sitofp i64 %wide to float
  ret float %float
}

define void @canonicalize_shows_the_mode_where_it_is_known(ptr %p) {
  %flushed = call float @llvm.canonicalize.f32(float 0xB6A0000000000000)
  store volatile float %flushed, ptr %p
  %kept = call double @llvm.canonicalize.f64(double 0x0000000000000001)
  %is_denormal = call i1 @llvm.is.fpclass.f64(double %kept, i32 128)
  store volatile i1 %is_denormal, ptr %p
  %open = call half @llvm.canonicalize.f16(half 0xH0001)
  store volatile half %open, ptr %p
  ret void
}

define i1 @an_integer_makes_no_nan(i32 %x) {
  %real = sitofp i32 %x to float
  %is_nan = fcmp uno float %real, %real
  ret i1 %is_nan
}

define float @a_masked_sum_chooses_once(i1 %c, float %start, float %x, float %y) {
  %with_x = fadd float %start, %x
  %first = select i1 %c, float %with_x, float %start
  %with_y = fadd float %first, %y
  %second = select i1 %c, float %with_y, float %first
  ret float %second
}

; ---- becomes ----

define half @constants_fold() {
b0:
  ret half 0xH3555
}

define void @denormals_and_nans_depend_on_the_mode() {
b0:
  %v0 = fmul float 0x3810000000000000, 0.5
  call void @use(float %v0)
  %v1 = fdiv float 0.0, 0.0
  call void @use(float %v1)
  ret void
}

define float @only_the_right_zero_is_neutral(float %v0) {
b0:
  %v1 = fadd float %v0, 0.0
  ret float %v1
}

define i1 @signs_and_negated_comparisons(float %v0) {
b0:
  %v1 = call float @llvm.fabs.f32(float %v0)
  %v2 = fcmp ule float %v1, 2.0
  ret i1 %v2
}

define float @a_wide_integer_that_fits_converts_narrow(i32 %v0) {
b0:
  %v1 = sitofp i32 %v0 to float
  ret float %v1
}

define void @canonicalize_shows_the_mode_where_it_is_known(ptr %v0) {
b0:
  store volatile float -0.0, ptr %v0, align 4
  store volatile i1 true, ptr %v0, align 1
  %v1 = call half @llvm.canonicalize.f16(half 0xH0001)
  store volatile half %v1, ptr %v0, align 2
  ret void
}

define i1 @an_integer_makes_no_nan(i32 %v0) {
b0:
  ret i1 false
}

define float @a_masked_sum_chooses_once(i1 %v0, float %v1, float %v2, float %v3) {
b0:
  %v4 = fadd float %v1, %v2
  %v5 = fadd float %v4, %v3
  %v6 = select i1 %v0, float %v5, float %v1
  ret float %v6
}
