; refused does not fit 32 bits
module asm "ldr w0, =0x100000001"
