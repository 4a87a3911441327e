// gfx942 01070707020000030000100f0e0d0c0b0a0908070605040302010100000000000000000000000000000041424344454647484344454142474834120000000000002300610a0a
// aarch64 01070707020000030000100f0e0d0c0b0a0908070605040302010100000000000000000000000000000041424344454647484344454142474834120000000000002300610a0a
start:  .byte 1
        .org 4, 7
        .byte 2
        . = . + 2
here:   .byte 3
        .org here + 3
        .octa 0x0102030405060708090a0b0c0d0e0f10, 1
        .incbin "letters.bin"
        .incbin "letters.bin", 2, 3
        .incbin "letters.bin",, 2
        .incbin "letters.bin", 6, 100
        .quad mask >> 48
        .short (end - start) / 2
        .BYTE 'a', '\n', 10U
end:    .set mask, 0x1234 << 48
