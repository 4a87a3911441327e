; flags -use-ctors -nozero-initialized-in-bss -function-sections -unique-section-names=false -separate-named-sections
; shows .section .ctors,"aw",@progbits .p2align 3 .quad second+0 .p2align 3 .quad first+0
; shows .section .ctors.65335,"aw",@progbits
; shows .section .data,"aw",@progbits .p2align 2 .globl zero
; shows .section .text,"ax",@progbits,unique,
; shows .section own,"ax",@progbits,unique,
@zero = global i32 0
@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @first, ptr null },
  { i32, ptr, ptr } { i32 65535, ptr @second, ptr null },
  { i32, ptr, ptr } { i32 200, ptr @second, ptr null }
]

define void @first() {
  ret void
}

define void @second() section "own" {
  ret void
}
