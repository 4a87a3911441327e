// An exception passes through a function that assembly defines, and gets back the registers that it saved.
#include "check.h"

__asm__(R"(
    .pushsection .text
    .globl trampoline
trampoline:
    .cfi_startproc
    stp x29, x30, [sp, #-32]!
    .cfi_adjust_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_rel_offset lr, 8
    mov x29, sp
    .cfi_def_cfa_register fp
    str x19, [sp, #16]
    .cfi_offset 19, -16
    str d8, [sp, #24]
    .cfi_offset d8, -8
    cbnz x0, 1f
    .cfi_remember_state
    ldp x29, x30, [sp], #32
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
1:  .cfi_restore_state
    sub sp, sp, #64
    mov x19, #0
    fmov d8, xzr
    blr x0
    .cfi_endproc
    .popsection
)");
extern "C" void trampoline(void (*call)());

static void throws() { throw 7; }

OPAQUE static double catches(long whole, double part) {
    try {
        trampoline(throws);
    } catch (int thrown) {
        return thrown + whole + part;
    }
    return 0;
}

int main(int count, char **) {
    trampoline(nullptr);
    CHECK(catches(100 * count, 0.5 * count) == 107.5);
}
