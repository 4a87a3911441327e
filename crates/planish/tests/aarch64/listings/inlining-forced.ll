; What a forced inlining must keep, and what it must not add.
declare void @use(ptr)

; It makes no sense alone, and is left out.
define internal void @trap(i32 %code) alwaysinline {
  call void asm sideeffect "brk $0", "i"(i32 %code)
  ret void
}

define void @has_the_constant() {
  call void @trap(i32 3)
  ret void
}

define internal i32 @step(i32 %n) alwaysinline {
  %less = sub i32 %n, 1
  %result = tail call i32 @still_jumps(i32 %less)
  ret i32 %result
}

define i32 @still_jumps(i32 %n) noinline {
  %result = musttail call i32 @step(i32 %n)
  ret i32 %result
}

define internal void @guarded() alwaysinline sspstrong {
  %array = alloca [4 x i8]
  call void @use(ptr %array)
  ret void
}

define void @stays_unguarded() {
  call void @guarded()
  ret void
}

define void @becomes_strong() ssp {
  call void @guarded()
  ret void
}

define internal void @probed() alwaysinline "probe-stack"="inline-asm" {
  %array = alloca [9000 x i8]
  call void @use(ptr %array)
  ret void
}

define void @keeps_the_call() {
  call void @probed()
  ret void
}

; Its address is taken, so it stays.
define internal void @named() alwaysinline {
  ret void
}

define ptr @gives_the_address() {
  call void @named()
  ret ptr @named
}
