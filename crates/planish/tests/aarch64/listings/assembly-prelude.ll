module asm ".set SIZE, 24"
module asm ".macro grow register"
module asm "add \5Cregister, \5Cregister, #SIZE"
module asm ".endm"

define i64 @sees_the_modules_names(i64 %x) {
  %y = call i64 asm ".ifdef SIZE; grow $0; .endif", "=r,0"(i64 %x)
  ret i64 %y
}

; shows .p2align 4 .globl aligns
define void @aligns(ptr %p) {
  store volatile i32 0, ptr %p
  call void asm sideeffect ".p2align 4; yield; .p2align 3; wfe", ""()
  ret void
}
