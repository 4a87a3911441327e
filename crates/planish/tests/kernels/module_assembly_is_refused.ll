; refused 'module asm' for a GPU
module asm ".globl table"
module asm "table: .long 1"
