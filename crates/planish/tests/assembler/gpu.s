// gfx942 810080beff0081be24000000820082be830083be810084be820085be830086be840087be
// inline
1:      .long 0xbe800080 + (mask >> 60)
        s_mov_b32 s1, 2f - 1b
.irpc n, 23
        s_mov_b32 s\n, \n
.endr
        .octa 0xbe870084be860083be850082be840081
2:      .set mask, 0x1234 << 48
