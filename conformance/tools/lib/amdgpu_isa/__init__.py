"""Makes the AMD GPU opcode table by asking llvm-mc, and checks the crate against it."""
