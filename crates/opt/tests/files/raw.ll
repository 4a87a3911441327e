target datalayout = "e-p3:32:32-p5:32:32-A5"

@shared = internal addrspace(3) global [64 x i32] poison

; The index becomes a constant in each turn, and so the array becomes values.
define i32 @unrolled(ptr addrspace(1) %in) {
entry:
  %array = alloca [16 x i32]
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i32 %i, 2
  br i1 %more, label %body, label %exit
body:
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %i
  %x = load volatile i32, ptr addrspace(1) %from
  %to = getelementptr i32, ptr %array, i32 %i
  store i32 %x, ptr %to
  %next = add i32 %i, 1
  br label %test
exit:
  %second = getelementptr i32, ptr %array, i32 1
  %r = load i32, ptr %second
  ret i32 %r
}

; The pointer stays in its space round the loop, and the test moves to the bottom.
define void @rotated(i32 %n) {
entry:
  %start = addrspacecast ptr addrspace(3) @shared to ptr
  %end = getelementptr i32, ptr %start, i32 %n
  br label %test
test:
  %p = phi ptr [ %start, %entry ], [ %next, %body ]
  %more = icmp ne ptr %p, %end
  br i1 %more, label %body, label %exit
body:
  store i32 0, ptr %p
  %next = getelementptr i32, ptr %p, i32 1
  br label %test
exit:
  ret void
}

; Two spaces meet, so the access stays generic.
define i32 @mixed(i1 %c, ptr addrspace(1) %global) {
  %one = addrspacecast ptr addrspace(3) @shared to ptr
  %other = addrspacecast ptr addrspace(1) %global to ptr
  %either = select i1 %c, ptr %one, ptr %other
  %r = load i32, ptr %either
  ret i32 %r
}

define i32 @idioms(i32 %x, i32 %y, i1 %c) {
  %high = shl i32 %x, 13
  %low = lshr i32 %x, 19
  %rotated = add i32 %low, %high
  %bit = zext i1 %c to i32
  %masked = mul i32 %rotated, %bit
  %less = icmp slt i32 %masked, %y
  %larger = select i1 %less, i32 %y, i32 %masked
  ret i32 %larger
}

; ---- becomes ----

define i32 @unrolled(ptr addrspace(1) %v0) {
b0:
  %v1 = load volatile i32, ptr addrspace(1) %v0, align 4
  %v2 = getelementptr i8, ptr addrspace(1) %v0, i64 4
  %v3 = load volatile i32, ptr addrspace(1) %v2, align 4
  ret i32 %v3
}

define void @rotated(i32 %v0) {
b0:
  %v1 = shl i32 %v0, 2
  %v2 = getelementptr i8, ptr addrspace(3) @shared, i32 %v1
  %v3 = icmp ne i32 %v1, 0
  br i1 %v3, label %b1, label %b2
b1:
  %v4 = phi ptr addrspace(3) [ @shared, %b0 ], [ %v5, %b1 ]
  store i32 0, ptr addrspace(3) %v4, align 4
  %v5 = getelementptr i8, ptr addrspace(3) %v4, i32 4
  %v6 = icmp ne ptr addrspace(3) %v5, %v2
  br i1 %v6, label %b1, label %b2
b2:
  ret void
}

define i32 @mixed(i1 %v0, ptr addrspace(1) %v1) {
b0:
  %v2 = addrspacecast ptr addrspace(3) @shared to ptr
  %v3 = addrspacecast ptr addrspace(1) %v1 to ptr
  %v4 = select i1 %v0, ptr %v2, ptr %v3
  %v5 = load i32, ptr %v4, align 4
  ret i32 %v5
}

define i32 @idioms(i32 %v0, i32 %v1, i1 %v2) {
b0:
  %v3 = call i32 @llvm.fshr.i32(i32 %v0, i32 %v0, i32 19)
  %v4 = select i1 %v2, i32 %v3, i32 0
  %v5 = call i32 @llvm.smax.i32(i32 %v1, i32 %v4)
  ret i32 %v5
}
