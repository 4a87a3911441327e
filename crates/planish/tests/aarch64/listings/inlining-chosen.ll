; flags -optimize-ir -relocation-model=pic -addrsig
declare void @use(ptr)

define internal i32 @vanishes() {
  ret i32 1
}

define i32 @interposable() {
  ret i32 2
}

define internal void @labelled() {
  call void asm sideeffect "once: nop", ""() noduplicate
  ret void
}

define internal void @guarded() sspstrong {
  %array = alloca [4 x i8]
  call void @use(ptr %array)
  ret void
}

define i32 @inlines_only_the_first() {
  %one = call i32 @vanishes()
  %two = call i32 @interposable()
  call void @labelled()
  call void @labelled()
  call void @guarded()
  %sum = add i32 %one, %two
  ret i32 %sum
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
