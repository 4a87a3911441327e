declare void @effect()
declare i32 @llvm.amdgcn.readfirstlane.i32(i32)

define i32 @a_branch_that_known_bits_decide(i8 %x) {
entry:
  %wide = zext i8 %x to i32
  %never = icmp sgt i32 %wide, 300
  br i1 %never, label %dead, label %join
dead:
  call void @effect()
  br label %join
join:
  %result = phi i32 [ 1, %dead ], [ %wide, %entry ]
  ret i32 %result
}

define i32 @a_small_diamond_is_a_select(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  %a = add i32 %x, 1
  br label %join
else:
  %b = shl i32 %x, 3
  br label %join
join:
  %result = phi i32 [ %a, %then ], [ %b, %else ]
  ret i32 %result
}

define i32 @divisions_and_convergent_operations_keep_their_branch(i1 %c, i32 %x) {
entry:
  br i1 %c, label %divide, label %middle
divide:
  %a = udiv i32 100, %x
  br label %middle
middle:
  %y = phi i32 [ %a, %divide ], [ 0, %entry ]
  br i1 %c, label %read, label %join
read:
  %b = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %y)
  br label %join
join:
  %result = phi i32 [ %b, %read ], [ 0, %middle ]
  ret i32 %result
}

define i32 @two_arms_share_their_load(i1 %c, ptr addrspace(1) %p, ptr addrspace(1) %q) {
entry:
  br i1 %c, label %yes, label %no
no:
  %y = load i32, ptr addrspace(1) %q
  br label %join
yes:
  %x = load i32, ptr addrspace(1) %p
  br label %join
join:
  %either = phi i32 [ %y, %no ], [ %x, %yes ]
  ret i32 %either
}

define i32 @unless_one_is_volatile(i1 %c, ptr addrspace(1) %p, ptr addrspace(1) %q) {
entry:
  br i1 %c, label %yes, label %no
yes:
  %x = load volatile i32, ptr addrspace(1) %p
  br label %join
no:
  %y = load i32, ptr addrspace(1) %q
  br label %join
join:
  %either = phi i32 [ %x, %yes ], [ %y, %no ]
  ret i32 %either
}

; ---- becomes ----

define i32 @a_branch_that_known_bits_decide(i8 %v0) {
b0:
  %v1 = zext i8 %v0 to i32
  ret i32 %v1
}

define i32 @a_small_diamond_is_a_select(i1 %v0, i32 %v1) {
b0:
  %v2 = add i32 %v1, 1
  %v3 = shl i32 %v1, 3
  %v4 = select i1 %v0, i32 %v2, i32 %v3
  ret i32 %v4
}

define i32 @divisions_and_convergent_operations_keep_their_branch(i1 %v0, i32 %v1) {
b0:
  br i1 %v0, label %b1, label %b2
b1:
  %v2 = udiv i32 100, %v1
  br label %b2
b2:
  %v3 = phi i32 [ 0, %b0 ], [ %v2, %b1 ]
  br i1 %v0, label %b3, label %b4
b3:
  %v4 = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %v3)
  br label %b4
b4:
  %v5 = phi i32 [ 0, %b2 ], [ %v4, %b3 ]
  ret i32 %v5
}

define i32 @two_arms_share_their_load(i1 %v0, ptr addrspace(1) %v1, ptr addrspace(1) %v2) {
b0:
  %v3 = select i1 %v0, ptr addrspace(1) %v1, ptr addrspace(1) %v2
  %v4 = load i32, ptr addrspace(1) %v3, align 4
  ret i32 %v4
}

define i32 @unless_one_is_volatile(i1 %v0, ptr addrspace(1) %v1, ptr addrspace(1) %v2) {
b0:
  br i1 %v0, label %b1, label %b2
b1:
  %v3 = load volatile i32, ptr addrspace(1) %v1, align 4
  br label %b3
b2:
  %v4 = load i32, ptr addrspace(1) %v2, align 4
  br label %b3
b3:
  %v5 = phi i32 [ %v3, %b1 ], [ %v4, %b2 ]
  ret i32 %v5
}
