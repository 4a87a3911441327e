define void @neighbours_merge(ptr noalias %from, ptr noalias %to) {
  %from.4 = getelementptr i8, ptr %from, i64 4
  %to.4 = getelementptr i8, ptr %to, i64 4
  %b = load float, ptr %from.4, align 4
  store float %b, ptr %to, align 4
  %a = load i32, ptr %from, align 4
  store i32 %a, ptr %to.4, align 4
  ret void
}

define void @nothing_passes_what_may_overlap_it(ptr %from, ptr %to) {
  %from.4 = getelementptr i8, ptr %from, i64 4
  %to.4 = getelementptr i8, ptr %to, i64 4
  %b = load i32, ptr %from.4, align 4
  store i32 %b, ptr %to, align 4
  %a = load i32, ptr %from, align 4
  store i32 %a, ptr %to.4, align 4
  ret void
}

define i32 @nothing_passes_a_fence(ptr %p) {
  %p.4 = getelementptr i8, ptr %p, i64 4
  %a = load i32, ptr %p, align 4
  fence acquire
  %b = load i32, ptr %p.4, align 4
  %c = load i32, ptr %p, align 4
  %d = load volatile i32, ptr %p, align 4
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %sum = add i32 %ab, %cd
  ret i32 %sum
}

define i32 @values_at_hand_are_not_loaded(ptr addrspace(1) %p, ptr addrspace(3) %q, i32 %x) {
  %a = load i32, ptr addrspace(1) %p
  store i32 %x, ptr addrspace(3) %q
  %b = load i32, ptr addrspace(1) %p
  %c = load i32, ptr addrspace(3) %q
  %ab = mul i32 %a, %b
  %sum = add i32 %ab, %c
  ret i32 %sum
}

; ---- becomes ----

define void @neighbours_merge(ptr noalias %v0, ptr noalias %v1) {
b0:
  %v2 = load <2 x i32>, ptr %v0, align 4
  %v3 = extractelement <2 x i32> %v2, i32 0
  %v4 = extractelement <2 x i32> %v2, i32 1
  %v5 = bitcast i32 %v4 to float
  %v6 = bitcast i32 %v3 to float
  %v7.0 = insertelement <2 x float> poison, float %v5, i32 0
  %v7 = insertelement <2 x float> %v7.0, float %v6, i32 1
  store <2 x float> %v7, ptr %v1, align 4
  ret void
}

define void @nothing_passes_what_may_overlap_it(ptr %v0, ptr %v1) {
b0:
  %v2 = getelementptr i8, ptr %v0, i64 4
  %v3 = getelementptr i8, ptr %v1, i64 4
  %v4 = load i32, ptr %v2, align 4
  store i32 %v4, ptr %v1, align 4
  %v5 = load i32, ptr %v0, align 4
  store i32 %v5, ptr %v3, align 4
  ret void
}

define i32 @nothing_passes_a_fence(ptr %v0) {
b0:
  %v1 = load i32, ptr %v0, align 4
  fence acquire
  %v2 = load <2 x i32>, ptr %v0, align 4
  %v3 = extractelement <2 x i32> %v2, i32 0
  %v4 = extractelement <2 x i32> %v2, i32 1
  %v5 = load volatile i32, ptr %v0, align 4
  %v6 = add i32 %v1, %v4
  %v7 = add i32 %v3, %v6
  %v8 = add i32 %v7, %v5
  ret i32 %v8
}

define i32 @values_at_hand_are_not_loaded(ptr addrspace(1) %v0, ptr addrspace(3) %v1, i32 %v2) {
b0:
  %v3 = load i32, ptr addrspace(1) %v0, align 4
  store i32 %v2, ptr addrspace(3) %v1, align 4
  %v4 = mul i32 %v3, %v3
  %v5 = add i32 %v4, %v2
  ret i32 %v5
}
