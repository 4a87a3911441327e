mov x0, #mask >> 48
.data
start: .short mask >> 48
.byte chain, twice
.set twice, 1
.byte twice
.set twice, 5
.byte twice, length
.set moved, 1
.set moved, end
.byte moved - start - 1
end:
.balign 4
.set mask, 0x1234000000000000
.set chain, link + 1
.set link, last * 2
.set last, 1
.set length, end - start
.globl version
.set version, 85
.set SIZE, 24
.macro grow register
add \register, \register, #SIZE
.endm
    .pushsection .text
    .globl trampoline
trampoline:
    .cfi_startproc
    stp x29, x30, [sp, #-32]!
    .cfi_adjust_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_rel_offset lr, 8
    mov x29, sp
    .cfi_def_cfa_register fp
    str x19, [sp, #16]
    .cfi_offset 19, -16
    str d8, [sp, #24]
    .cfi_offset d8, -8
    cbnz x0, 1f
    .cfi_remember_state
    ldp x29, x30, [sp], #32
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
1:  .cfi_restore_state
    sub sp, sp, #64
    mov x19, #0
    fmov d8, xzr
    blr x0
    .cfi_endproc
    .popsection
grow x1
