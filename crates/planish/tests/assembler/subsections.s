// gfx942 01040607030902aa05bbbbbbbbbbbbbbbbbbbbbb06
// aarch64 01040607030902aa05bbbbbbbbbbbbbbbbbbbbbb06
        .byte 1
        .subsection 2
        .byte 2
        .p2align 3, 0xaa
late:   .byte 5
        .org 20, 0xbb
        .text 1
        .byte 3
        .previous
        .byte 6
        .text
        .byte 4, late - .
        .pushsection .text, 1
        .byte 9
        .popsection
        .byte 7
