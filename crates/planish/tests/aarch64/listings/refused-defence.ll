; refused 5:13: the attribute 'zero-call-used-regs'
define void @plain() "zero-call-used-regs"="skip" "patchable-function-entry"="0" {
  ret void
}
define void @wiped() "zero-call-used-regs"="all" {
  ret void
}
