; refused 'fast', which other inline assembly sets
define void @f() {
  call void asm sideeffect ".set fast, 1", ""()
  call void asm sideeffect ".ifdef fast; yield; .endif", ""()
  ret void
}
