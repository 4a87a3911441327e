// aarch64 210400916384a34e210840f902058052804682d21f2003d5630080d2840080d200000000e2feff34e3279f9a
// inline
        .set offset, 16
sum     .req x1
lanes   .req v3
again   .req sum
.macro load register, address:vararg
        ldr \register, \address
.endm
1:      add sum, SUM, #1
        add lanes.4s, lanes.4s, lanes.4s
        load again, [sum, #offset]
        .unreq sum
sum     .req w2
        mov sum, #(2f - 1b)
        mov x0, #mask >> 48
        .inst 0xd503201f
.irpc n, 34
        mov x\n, #\n
.endr
        .org . + 4
        cbz sum, 1b
2:      .set mask, 0x1234 << 48
        .unreq sum
lo      .req x3
        cset lo, lo
        .unreq lo
