; refused depends on itself
module asm ".set a, b"
module asm ".set b, a + 1"
