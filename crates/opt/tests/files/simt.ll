declare i1 @test(i32)

define i32 @exits_merge(i1 %c) {
entry:
  br i1 %c, label %early, label %late
early:
  ret i32 1
late:
  %t = call i1 @test(i32 0)
  ret i32 2
}

define void @a_cycle_with_two_entries(i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  %x = phi i32 [ 1, %entry ], [ 2, %right ]
  %a = call i1 @test(i32 %x)
  br i1 %a, label %right, label %exit
right:
  %b = call i1 @test(i32 3)
  br i1 %b, label %left, label %exit
exit:
  ret void
}

define i32 @a_lock_is_released_inside_its_loop(ptr %lock, ptr %counter) {
entry:
  br label %spin
spin:
  %old = atomicrmw xchg ptr %lock, i32 1 acquire
  %taken = icmp slt i32 %old, 1
  br i1 %taken, label %locked, label %spin
locked:
  %count = load i32, ptr %counter
  %more = add i32 %count, 1
  store i32 %more, ptr %counter
  store atomic i32 0, ptr %lock release, align 4
  %t = call i1 @test(i32 %old)
  ret i32 %count
}

; ---- becomes ----

define i32 @exits_merge(i1 %v0) {
b0:
  br i1 %v0, label %b2, label %b1
b1:
  %v1 = call i1 @test(i32 0)
  br label %b3
b2:
  br label %b3
b3:
  %v2 = phi i32 [ 1, %b2 ], [ 2, %b1 ]
  ret i32 %v2
}

define void @a_cycle_with_two_entries(i1 %v0) {
b0:
  br i1 %v0, label %b1, label %b2
b1:
  br label %b3
b2:
  br label %b3
b3:
  %v1 = phi i32 [ 1, %b1 ], [ poison, %b2 ]
  %v2 = phi i32 [ 0, %b1 ], [ 1, %b2 ]
  br label %b4
b4:
  %v3 = phi i32 [ %v1, %b3 ], [ 2, %b9 ]
  %v4 = phi i32 [ %v2, %b3 ], [ 0, %b9 ]
  %v5 = icmp eq i32 %v4, 0
  br i1 %v5, label %b5, label %b7
b5:
  %v6 = call i1 @test(i32 %v3)
  br i1 %v6, label %b6, label %b10
b6:
  br label %b8
b7:
  br label %b8
b8:
  %v7 = call i1 @test(i32 3)
  br i1 %v7, label %b9, label %b11
b9:
  br label %b4
b10:
  br label %b12
b11:
  br label %b12
b12:
  ret void
}

define i32 @a_lock_is_released_inside_its_loop(ptr %v0, ptr %v1) {
b0:
  br label %b1
b1:
  %v2 = atomicrmw xchg ptr %v0, i32 1 acquire, align 4
  %v3 = icmp slt i32 %v2, 1
  br i1 %v3, label %b2, label %b3
b2:
  %v4 = load i32, ptr %v1, align 4
  %v5 = add i32 %v4, 1
  store i32 %v5, ptr %v1, align 4
  store atomic i32 0, ptr %v0 release, align 4
  br label %b4
b3:
  br label %b4
b4:
  %v6 = phi i32 [ poison, %b3 ], [ %v4, %b2 ]
  %v7 = phi i1 [ true, %b3 ], [ false, %b2 ]
  br i1 %v7, label %b5, label %b6
b5:
  br label %b1
b6:
  %v8 = call i1 @test(i32 %v2)
  ret i32 %v6
}
