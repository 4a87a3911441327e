declare void @callee()

define void @calls() alignstack(64) {
  call void @callee()
  ret void
}
