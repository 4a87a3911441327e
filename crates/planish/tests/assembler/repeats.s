// gfx942 030201080604020a0b0c0d708090ee0001
// aarch64 030201080604020a0b0c0d708090ee0001
.macro count_down from, step=1
  .if \from == 0
        .exitm
  .endif
        .byte \from
        count_down \from - \step, \step
.endm
        count_down 3
        count_down 8 2
.irp n, 10, 11 12, (6 + 7)
        .byte \n
.endr
.irpc digit, 789
        .byte 0x\digit\()0
.endr
.rept 3
        .byte 0xee
        .exitm
.endr
.rept 2
        .byte \+
.endr
