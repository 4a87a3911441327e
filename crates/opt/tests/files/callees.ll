declare void @report(i32)
declare void @abort() noreturn

; Small only once its own callee is folded into it.
define internal i32 @select_path(i32 %x) {
  %mode = call i32 @mode()
  %is_slow = icmp ne i32 %mode, 0
  br i1 %is_slow, label %slow, label %fast
slow:
  %far = call i32 @long_way(i32 %x)
  ret i32 %far
fast:
  ret i32 %x
}

define internal i32 @mode() {
  ret i32 0
}

define internal i32 @long_way(i32 %x) {
  call void @report(i32 %x)
  call void @report(i32 1)
  call void @report(i32 2)
  call void @report(i32 3)
  call void @report(i32 4)
  call void @report(i32 5)
  call void @report(i32 6)
  call void @report(i32 7)
  call void @report(i32 8)
  call void @report(i32 9)
  call void @report(i32 10)
  call void @report(i32 11)
  ret i32 0
}

define i32 @cold_code_stays_a_call(i32 %x, i1 %fails) {
  br i1 %fails, label %stop, label %go
stop:
  %ignored = call i32 @long_way(i32 %x)
  call void @abort()
  unreachable
go:
  %result = call i32 @select_path(i32 %x)
  ret i32 %result
}

define internal i32 @apply(ptr %function, i32 %x) {
  %result = call i32 %function(i32 %x)
  ret i32 %result
}

define i32 @a_call_through_a_known_pointer(i32 %x) {
  %result = call i32 @apply(ptr @select_path, i32 %x)
  ret i32 %result
}

define internal i32 @is_even(i32 %n) {
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %yes, label %down
yes:
  ret i32 1
down:
  %less = add i32 %n, -1
  %result = call i32 @is_odd(i32 %less)
  ret i32 %result
}

define internal i32 @is_odd(i32 %n) {
  %even = call i32 @is_even(i32 %n)
  %odd = xor i32 %even, 1
  ret i32 %odd
}

define i32 @a_cycle_is_entered_once(i32 %n) {
  %result = call i32 @is_odd(i32 %n)
  ret i32 %result
}

declare i32 @personality(...)

define internal void @catches() personality ptr @personality {
  invoke void @report(i32 0) to label %done unwind label %caught
caught:
  %exception = landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  ret void
}

define internal void @between() {
  call void @catches()
  ret void
}

define void @a_personality_is_handed_up() {
  call void @between()
  ret void
}

; ---- becomes ----

define i32 @cold_code_stays_a_call(i32 %v0, i1 %v1) {
b0:
  br i1 %v1, label %b1, label %b2
b1:
  %v2 = call i32 @long_way(i32 %v0)
  call void @abort()
  unreachable
b2:
  ret i32 %v0
}

define i32 @a_call_through_a_known_pointer(i32 %v0) {
b0:
  ret i32 %v0
}

define i32 @a_cycle_is_entered_once(i32 %v0) {
b0:
  %v1 = icmp eq i32 %v0, 0
  br i1 %v1, label %b2, label %b3
b1:
  %v2 = phi i32 [ 1, %b2 ], [ %v5, %b3 ]
  %v3 = xor i32 %v2, 1
  ret i32 %v3
b2:
  br label %b1
b3:
  %v4 = add i32 %v0, -1
  %v5 = call i32 @is_odd(i32 %v4)
  br label %b1
}

define void @a_personality_is_handed_up() personality ptr @personality {
b0:
  invoke void @report(i32 0) to label %b2 unwind label %b1
b1:
  %v0 = landingpad { ptr, i32 } catch ptr null
  br label %b2
b2:
  ret void
}
