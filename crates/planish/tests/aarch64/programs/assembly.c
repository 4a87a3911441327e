// Inline and top-level assembly, in the ways that C libraries use it.
#include <stdint.h>
#include <string.h>
#include "check.h"

__asm__(".text\n"
        ".globl triple\n"
        ".type triple, %function\n"
        ".p2align 2\n"
        "triple:\n"
        "  .cfi_startproc\n"
        "  add x0, x0, x0, lsl #1\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size triple, .-triple\n"
        ".weak thrice\n"
        ".set thrice, triple\n"
        ".macro word_of value, scale=1\n"
        "  .word \\value * \\scale\n"
        ".endm\n"
        ".pushsection .rodata\n"
        ".balign 4\n"
        ".hidden numbers\n"
        ".globl numbers\n"
        "numbers: word_of 5\n"
        "  word_of 6, 2\n"
        "  .irp n, 7, 8\n"
        "    .if \\n == 7\n"
        "      .word 70\n"
        "    .else\n"
        "      .word 80\n"
        "    .endif\n"
        "  .endr\n"
        "  .rept 2\n"
        "    .word 9\n"
        "  .endr\n"
        ".popsection\n");
long triple(long), thrice(long);
extern const int numbers[] __attribute__((visibility("hidden")));

static inline long system_call(long number, long a, long b, long c) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "=r"(x0) : "r"(x8), "0"(x0), "r"(x1), "r"(x2) : "memory", "cc");
    return x0;
}

OPAQUE static int swap_if(volatile int *place, int expected, int wanted) {
    int old, failed;
    __asm__ volatile("1: ldaxr %w0, %2\n cmp %w0, %w3\n b.ne 2f\n stlxr %w1, %w4, %2\n cbnz %w1, 1b\n2: dmb ish"
                     : "=&r"(old), "=&r"(failed), "+Q"(*place)
                     : "Ir"(expected), "rZ"(wanted)
                     : "cc", "memory");
    return old;
}

OPAQUE static double fused(double x, double y, double z) {
    __asm__("fmadd %d0, %d1, %d2, %d3" : "=w"(x) : "w"(x), "w"(y), "w"(z));
    return x;
}

OPAQUE static long rounded(float x) {
    long n;
    __asm__("frintx %s1, %s1\n fcvtzs %x0, %s1" : "=r"(n), "+w"(x));
    return n;
}

typedef int lanes __attribute__((vector_size(16)));
OPAQUE static lanes multiply_add(lanes sum, lanes x, lanes y) {
    __asm__("mla %0.4s, %1.4s, %2.s[1]" : "+w"(sum) : "w"(x), "x"(y));
    return sum;
}

OPAQUE static int carries(uint64_t x, uint64_t y) {
    int carry;
    __asm__("cmn %1, %2" : "=@cccs"(carry) : "r"(x), "r"(y));
    return carry;
}

OPAQUE static long survives(long a, long b) {
    __asm__ volatile("mov x0, #0\n mov x1, #0\n mov x19, #0\n mov x30, #0\n movi v8.2d, #0"
                     ::: "x0", "x1", "x19", "x30", "v8");
    return a - b;
}

OPAQUE static int which_way(int x) {
    int doubled;
    __asm__ goto("add %w0, %w1, %w1\n cbz %w1, %l[zero]\n tbnz %w1, #31, %l[negative]"
                 : "=&r"(doubled) : "r"(x) :: zero, negative);
    return doubled;
zero:
    return 100;
negative:
    return doubled - 1;
}

__attribute__((naked)) static long naked_sum(long a, long b) { __asm__("add x0, x0, x1\n ret"); }

static long cell = 7;
extern const struct { int distance, mark; } __start_marks[], __stop_marks[];

int main(void) {
    CHECK(triple(5) == 15 && thrice(6) == 18);
    CHECK(!memcmp(numbers, (int[]){5, 12, 70, 80, 9, 9}, 24));
    CHECK(system_call(64, -1, 0, 0) == -9);

    volatile int word = 3;
    CHECK(swap_if(&word, 4, 5) == 3 && swap_if(&word, 3, 0) == 3 && word == 0);
    CHECK(fused(2, 3, 4) == 10 && rounded(2.5f) == 2);
    CHECK(multiply_add((lanes){1, 2, 3, 4}, (lanes){5, 6, 7, 8}, (lanes){0, 10})[3] == 84);
    CHECK(carries(-1, 1) && !carries(-2, 1));
    CHECK(survives(9, 4) == 5 && naked_sum(2, 3) == 5);
    CHECK(which_way(4) == 8 && which_way(0) == 100 && which_way(-3) == -7);

    short kept = word + 12;
    double kept_too = word + 0.5;
    __asm__ volatile("" : "+g"(kept));
    __asm__ volatile("" : "+r,m"(kept_too));
    CHECK(kept == 12 && kept_too == 0.5);

    // As a tracing probe does it.
#define ONCE ".ifndef once\n .pushsection .rodata.once, \"aG\", \"progbits\", once, comdat\n .weak once\n .hidden once\n" \
             "once: .byte 9\n .popsection\n .endif"
    extern const char once __attribute__((visibility("hidden")));
    __asm__ volatile(ONCE);
    __asm__ volatile(ONCE);
    CHECK(once == 9);

    // A slow path out of line, as a kernel writes one.
    long counted = 0;
    __asm__("total .req %0\n cbz total, 2f\n 1:\n .subsection 1\n"
            "2: .irpc digit, 123\n add total, total, #\\digit\n .endr\n b 1b\n .previous\n .unreq total"
            : "+r"(counted));
    CHECK(counted == 6);
    __asm__("ldr %0, =later\n .set later, 0x500000007" : "=r"(counted));
    CHECK(counted == 0x500000007);

    void *thread;
    __asm__("mrs %0, tpidr_el0" : "=r"(thread));
    CHECK(thread == __builtin_thread_pointer());

    long loaded, *address;
    __asm__("adrp %0, %1\n add %0, %0, :lo12:%1" : "=r"(address) : "S"(&cell));
    __asm__("ldr %0, %1" : "=r"(loaded) : "m"(*address));
    __asm__("add %0, %0, %1\n and %0, %0, %2" : "+r"(loaded) : "I"(4095), "L"(0xffL));
    CHECK(address == &cell && loaded == 6);

    __asm__ volatile("1: nop\n .pushsection marks, \"a\"\n .balign 4\n .long 1b - ., %c0\n .popsection" :: "i"(42));
    CHECK(__stop_marks - __start_marks == 1 && __start_marks->mark == 42);
    CHECK(*(const uint32_t *)((const char *)__start_marks + __start_marks->distance) == 0xd503201f);
}
