declare void @use(ptr)

define float @fields_become_values(i1 %c, ptr %p, float %x) {
entry:
  %pair = alloca { ptr, float }
  %second = getelementptr i8, ptr %pair, i64 8
  store ptr %p, ptr %pair
  store float 1.0, ptr %second
  br i1 %c, label %then, label %join
then:
  %pointer = load ptr, ptr %pair
  call void @use(ptr %pointer)
  store float %x, ptr %second
  br label %join
join:
  %result = load float, ptr %second
  ret float %result
}

define i32 @a_small_array_is_a_vector(i32 %x, i64 %i) {
  %array = alloca [2 x i32]
  %second = getelementptr i32, ptr %array, i64 1
  store i32 7, ptr %array
  store i32 %x, ptr %second
  %element = getelementptr i32, ptr %array, i64 %i
  %result = load i32, ptr %element
  ret i32 %result
}

define i32 @an_object_whose_address_escapes_stays() {
  %object = alloca i32
  store i32 7, ptr %object
  call void @use(ptr %object)
  %result = load i32, ptr %object
  ret i32 %result
}

define i32 @fields_beside_an_indexed_array(ptr %from, i32 %i) {
  %state = alloca { i32, [40 x i32] }
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %state, ptr align 4 %from, i64 12, i1 false)
  store i32 7, ptr %state
  %index = zext i32 %i to i64
  %at = getelementptr inbounds nuw { i32, [40 x i32] }, ptr %state, i64 0, i32 1, i64 %index
  store i32 %i, ptr %at
  %first = getelementptr i8, ptr %state, i64 4
  %element = load i32, ptr %first
  %count = load i32, ptr %state
  %sum = add i32 %element, %count
  ret i32 %sum
}

; ---- becomes ----

define float @fields_become_values(i1 %v0, ptr %v1, float %v2) {
b0:
  br i1 %v0, label %b1, label %b2
b1:
  call void @use(ptr %v1)
  br label %b2
b2:
  %v3 = phi float [ 1.0, %b0 ], [ %v2, %b1 ]
  ret float %v3
}

define i32 @a_small_array_is_a_vector(i32 %v0, i64 %v1) {
b0:
  %v2.0 = insertelement <2 x i32> poison, i32 7, i32 0
  %v2 = insertelement <2 x i32> %v2.0, i32 %v0, i32 1
  %v3 = trunc i64 %v1 to i32
  %v4 = and i32 %v3, 1073741823
  %v5 = extractelement <2 x i32> %v2, i32 %v4
  ret i32 %v5
}

define i32 @an_object_whose_address_escapes_stays() {
b0:
  %v0 = alloca i8, i64 4, align 4
  store i32 7, ptr %v0, align 4
  call void @use(ptr %v0)
  %v1 = load i32, ptr %v0, align 4
  ret i32 %v1
}

define i32 @fields_beside_an_indexed_array(ptr %v0, i32 %v1) {
b0:
  %v2 = alloca i8, i64 164, align 4
  %v3 = getelementptr i8, ptr %v0, i64 4
  %v4 = load <2 x i32>, ptr %v3, align 4
  %v5 = getelementptr i8, ptr %v2, i64 4
  store <2 x i32> %v4, ptr %v5, align 4
  %v6 = zext i32 %v1 to i64
  %v7 = shl nuw nsw i64 %v6, 2
  %v8 = getelementptr inbounds nuw i8, ptr %v2, i64 %v7
  %v9 = getelementptr inbounds nuw i8, ptr %v8, i64 4
  store i32 %v1, ptr %v9, align 4
  %v10 = load i32, ptr %v5, align 4
  %v11 = add i32 %v10, 7
  ret i32 %v11
}
