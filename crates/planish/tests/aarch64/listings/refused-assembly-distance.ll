; refused a distance must be set before
module asm "b later"
module asm "later = 8"
