declare float @llvm.exp2.f32(float)

define void @contracted_sums_share_a_factor(ptr noalias %p, ptr noalias %q, float %k) {
  %x = load <2 x float>, ptr %p
  %y = load <2 x float>, ptr %q
  %x0 = extractelement <2 x float> %x, i32 0
  %x1 = extractelement <2 x float> %x, i32 1
  %y0 = extractelement <2 x float> %y, i32 0
  %y1 = extractelement <2 x float> %y, i32 1
  %m0 = fmul contract float %x0, %k
  %s0 = fsub contract float %y0, %m0
  %e0 = call float @llvm.exp2.f32(float %s0)
  %t0 = fadd float %e0, %x0
  %m1 = fmul contract float %k, %x1
  %s1 = fsub contract float %y1, %m1
  %e1 = call float @llvm.exp2.f32(float %s1)
  %t1 = fadd float %x1, %e1
  %q1 = getelementptr float, ptr %q, i64 1
  store float %t0, ptr %q
  store float %t1, ptr %q1
  ret void
}

define float @a_chain_of_products_stays_contracted(<2 x float> %x, <2 x float> %y, float %sum) {
  %x0 = extractelement <2 x float> %x, i32 0
  %x1 = extractelement <2 x float> %x, i32 1
  %y0 = extractelement <2 x float> %y, i32 0
  %y1 = extractelement <2 x float> %y, i32 1
  %m0 = fmul contract float %x0, %y0
  %m1 = fmul contract float %x1, %y1
  %s0 = fadd contract float %sum, %m0
  %s1 = fadd contract float %s0, %m1
  ret float %s1
}

define <2 x float> @a_vector_sum_takes_in_scalar_products(<2 x float> %x, float %k, <2 x float> %sum) {
  %x0 = extractelement <2 x float> %x, i32 0
  %x1 = extractelement <2 x float> %x, i32 1
  %m0 = fmul contract float %x0, %k
  %m1 = fmul contract float %x1, %k
  %low = insertelement <2 x float> poison, float %m0, i32 0
  %both = insertelement <2 x float> %low, float %m1, i32 1
  %result = fadd contract <2 x float> %sum, %both
  ret <2 x float> %result
}

define <2 x float> @lanes_that_are_no_neighbours_stay_apart(<4 x float> %x, float %k) {
  %x1 = extractelement <4 x float> %x, i32 1
  %x2 = extractelement <4 x float> %x, i32 2
  %m1 = fmul float %x1, %k
  %m2 = fmul float %x2, %k
  %low = insertelement <2 x float> poison, float %m1, i32 0
  %both = insertelement <2 x float> %low, float %m2, i32 1
  ret <2 x float> %both
}

define void @halves_go_round_a_loop_together(ptr %p, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %p, %entry ], [ %next, %loop ]
  %a = phi i16 [ 0, %entry ], [ %a.next, %loop ]
  %b = phi i16 [ 0, %entry ], [ %b.next, %loop ]
  %x = load <2 x i16>, ptr %at
  %x0 = extractelement <2 x i16> %x, i32 0
  %x1 = extractelement <2 x i16> %x, i32 1
  %a.next = add i16 %a, %x0
  %b.next = add i16 %b, %x1
  %next = getelementptr i32, ptr %at, i64 1
  %again = icmp ne ptr %next, %end
  br i1 %again, label %loop, label %exit
exit:
  %p1 = getelementptr i16, ptr %p, i64 1
  store i16 %a.next, ptr %p, align 4
  store i16 %b.next, ptr %p1
  ret void
}

define void @chains_pair_across_an_exchange(ptr %p, i32 %from) {
  %pair = load <2 x float>, ptr %p
  %x = extractelement <2 x float> %pair, i32 0
  %x.squared = fmul float %x, %x
  %x.bits = bitcast float %x.squared to i32
  %x.moved = call i32 @llvm.amdgcn.ds.bpermute(i32 %from, i32 %x.bits)
  %x.other = bitcast i32 %x.moved to float
  %x.sum = fadd float %x.squared, %x.other
  %y = extractelement <2 x float> %pair, i32 1
  %y.squared = fmul float %y, %y
  %y.bits = bitcast float %y.squared to i32
  %y.moved = call i32 @llvm.amdgcn.ds.bpermute(i32 %from, i32 %y.bits)
  %y.other = bitcast i32 %y.moved to float
  %y.sum = fadd float %y.squared, %y.other
  %low = insertelement <2 x float> poison, float %x.sum, i32 0
  %both = insertelement <2 x float> %low, float %y.sum, i32 1
  store <2 x float> %both, ptr %p
  ret void
}

; ---- becomes ----

define void @contracted_sums_share_a_factor(ptr noalias %v0, ptr noalias %v1, float %v2) {
b0:
  %v3 = load <2 x float>, ptr %v0, align 8
  %v4 = load <2 x float>, ptr %v1, align 8
  %v5 = extractelement <2 x float> %v3, i32 0
  %v6 = extractelement <2 x float> %v3, i32 1
  %v7 = extractelement <2 x float> %v4, i32 0
  %v8 = extractelement <2 x float> %v4, i32 1
  %v9 = fneg <2 x float> %v3
  %v10.0 = insertelement <2 x float> poison, float %v2, i32 0
  %v10 = insertelement <2 x float> %v10.0, float %v2, i32 1
  %v11 = call contract <2 x float> @llvm.fma.v2f32(<2 x float> %v9, <2 x float> %v10, <2 x float> %v4)
  %v12 = extractelement <2 x float> %v11, i32 0
  %v13 = extractelement <2 x float> %v11, i32 1
  %v14 = call float @llvm.exp2.f32(float %v12)
  %v15 = call float @llvm.exp2.f32(float %v13)
  %v16.0 = insertelement <2 x float> poison, float %v14, i32 0
  %v16 = insertelement <2 x float> %v16.0, float %v15, i32 1
  %v17 = fadd <2 x float> %v16, %v3
  %v18 = extractelement <2 x float> %v17, i32 0
  %v19 = extractelement <2 x float> %v17, i32 1
  %v20.0 = insertelement <2 x float> poison, float %v18, i32 0
  %v20 = insertelement <2 x float> %v20.0, float %v19, i32 1
  store <2 x float> %v20, ptr %v1, align 4
  ret void
}

define float @a_chain_of_products_stays_contracted(<2 x float> %v0, <2 x float> %v1, float %v2) {
b0:
  %v3 = extractelement <2 x float> %v0, i32 0
  %v4 = extractelement <2 x float> %v0, i32 1
  %v5 = extractelement <2 x float> %v1, i32 0
  %v6 = extractelement <2 x float> %v1, i32 1
  %v7 = fmul contract float %v3, %v5
  %v8 = fmul contract float %v4, %v6
  %v9 = fadd contract float %v2, %v7
  %v10 = fadd contract float %v9, %v8
  ret float %v10
}

define <2 x float> @a_vector_sum_takes_in_scalar_products(<2 x float> %v0, float %v1, <2 x float> %v2) {
b0:
  %v3 = extractelement <2 x float> %v0, i32 0
  %v4 = extractelement <2 x float> %v0, i32 1
  %v5 = extractelement <2 x float> %v2, i32 0
  %v6 = extractelement <2 x float> %v2, i32 1
  %v7.0 = insertelement <2 x float> poison, float %v1, i32 0
  %v7 = insertelement <2 x float> %v7.0, float %v1, i32 1
  %v8 = call contract <2 x float> @llvm.fma.v2f32(<2 x float> %v0, <2 x float> %v7, <2 x float> %v2)
  %v9 = extractelement <2 x float> %v8, i32 0
  %v10 = extractelement <2 x float> %v8, i32 1
  %v11.0 = insertelement <2 x float> poison, float %v9, i32 0
  %v11 = insertelement <2 x float> %v11.0, float %v10, i32 1
  ret <2 x float> %v11
}

define <2 x float> @lanes_that_are_no_neighbours_stay_apart(<4 x float> %v0, float %v1) {
b0:
  %v2 = extractelement <4 x float> %v0, i32 1
  %v3 = extractelement <4 x float> %v0, i32 2
  %v4 = fmul float %v2, %v1
  %v5 = fmul float %v3, %v1
  %v6.0 = insertelement <2 x float> poison, float %v4, i32 0
  %v6 = insertelement <2 x float> %v6.0, float %v5, i32 1
  ret <2 x float> %v6
}

define void @halves_go_round_a_loop_together(ptr %v0, ptr %v1) {
b0:
  br label %b1
b1:
  %v2 = phi <2 x i16> [ splat (i16 0), %b0 ], [ %v9, %b1 ]
  %v3 = phi ptr [ %v0, %b0 ], [ %v12, %b1 ]
  %v4 = extractelement <2 x i16> %v2, i32 0
  %v5 = extractelement <2 x i16> %v2, i32 1
  %v6 = load <2 x i16>, ptr %v3, align 4
  %v7 = extractelement <2 x i16> %v6, i32 0
  %v8 = extractelement <2 x i16> %v6, i32 1
  %v9 = add <2 x i16> %v2, %v6
  %v10 = extractelement <2 x i16> %v9, i32 0
  %v11 = extractelement <2 x i16> %v9, i32 1
  %v12 = getelementptr i8, ptr %v3, i64 4
  %v13 = icmp ne ptr %v12, %v1
  br i1 %v13, label %b1, label %b2
b2:
  %v14.0 = insertelement <2 x i16> poison, i16 %v10, i32 0
  %v14 = insertelement <2 x i16> %v14.0, i16 %v11, i32 1
  store <2 x i16> %v14, ptr %v0, align 4
  ret void
}

define void @chains_pair_across_an_exchange(ptr %v0, i32 %v1) {
b0:
  %v2 = load <2 x float>, ptr %v0, align 8
  %v3 = extractelement <2 x float> %v2, i32 0
  %v4 = extractelement <2 x float> %v2, i32 1
  %v5 = fmul <2 x float> %v2, %v2
  %v6 = extractelement <2 x float> %v5, i32 0
  %v7 = extractelement <2 x float> %v5, i32 1
  %v8 = bitcast float %v6 to i32
  %v9 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v1, i32 %v8)
  %v10 = bitcast i32 %v9 to float
  %v11 = bitcast float %v7 to i32
  %v12 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v1, i32 %v11)
  %v13 = bitcast i32 %v12 to float
  %v14.0 = insertelement <2 x float> poison, float %v10, i32 0
  %v14 = insertelement <2 x float> %v14.0, float %v13, i32 1
  %v15 = fadd <2 x float> %v5, %v14
  %v16 = extractelement <2 x float> %v15, i32 0
  %v17 = extractelement <2 x float> %v15, i32 1
  %v18.0 = insertelement <2 x float> poison, float %v16, i32 0
  %v18 = insertelement <2 x float> %v18.0, float %v17, i32 1
  store <2 x float> %v18, ptr %v0, align 8
  ret void
}
