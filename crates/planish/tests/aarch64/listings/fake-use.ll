; clang's -Og writes this.
define i32 @keeps_nothing_alive(i32 %x, i32 %y) {
  %unused = mul i32 %x, %y
  call void (...) @llvm.fake.use(i32 %unused)
  ret i32 %x
}

declare void @llvm.fake.use(...)
