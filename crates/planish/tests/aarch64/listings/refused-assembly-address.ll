; refused an address that is not known
module asm ".quad elsewhere >> 48"
