; flags -relocation-model=pic
; shows .section fast_text,"ax",@progbits
; shows .section fast_bss,"aw",@nobits .p2align 2 .globl zero
; shows .section fast_data,"aw",@progbits .p2align 2 .globl one
; shows .section fast_const,"a",@progbits .p2align 2 .type two
; shows .section fast_relro,"aw",@progbits .p2align 3 .globl pointer
; shows .section own,"aw",@progbits .p2align 2 .globl named
; shows .section .tbss
@zero = global i32 0 #0
@one = global i32 1 #0
@two = internal unnamed_addr constant i32 2 #0
@pointer = constant ptr @two #0
@named = global i32 3, section "own" #0
@each_thread = thread_local global i32 0 #0

define void @code() "implicit-section-name"="fast_text" {
  ret void
}

attributes #0 = {
  "bss-section"="fast_bss" "data-section"="fast_data" "rodata-section"="fast_const" "relro-section"="fast_relro"
}
