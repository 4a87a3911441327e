// With a stack protector, one byte past an array meets the guard, and no other local.
// flags -fstack-protector-strong -fexceptions
#include <alloca.h>
#include <setjmp.h>
#include <string.h>

#include "check.h"

static jmp_buf place;
void __stack_chk_fail(void) { longjmp(place, 1); }
#define IS_CAUGHT(call) CHECK(setjmp(place) || ((call), 0))

OPAQUE static void take(const volatile void *object) { __asm__ volatile("" : : "r"(object) : "memory"); }
OPAQUE static void spoil(volatile char *bytes, int at) { bytes[at] = ~bytes[at]; }

OPAQUE static void order(void) {
    struct { void (*run)(void); long rest[7]; } big_struct;
    struct { void (*run)(void); long a, b, c, d; } hook;
    struct { long count; char tag[3]; long more; } small_struct;
    char buffer[9], small[2];
    long scalar;
    take(&big_struct), take(&hook), take(&small_struct), take(buffer), take(small), take(&scalar);
    const volatile unsigned long at[] = {(long)&hook, (long)&scalar, (long)small, (long)&small_struct, (long)buffer, (long)&big_struct};
    for (int lower = 0; lower < 4; lower++)
        for (int upper = lower / 2 * 2 + 2; upper < 6; upper++) CHECK(at[lower] < at[upper]);
}

OPAQUE static void odd_array(void) { char bytes[20]; spoil(bytes, 20); }
OPAQUE static void small_array(void) { char bytes[4]; spoil(bytes, 4); }
OPAQUE static void address_taken(void) { long word; spoil((char *)&word, 8); }
OPAQUE static void varying(volatile int size) {
    char fixed[8];
    take(alloca(size));
    spoil(fixed, 8);
}
OPAQUE static void leave(void) __attribute__((noreturn));
static void (*volatile may_throw)(void) __attribute__((noreturn)) = leave;
static void leave(void) { exit(1); }
OPAQUE static void never_returns(void) { char bytes[16]; spoil(bytes, 16); may_throw(); }

int main(void) {
    order();
    IS_CAUGHT(odd_array());
    IS_CAUGHT(small_array());
    IS_CAUGHT(address_taken());
    IS_CAUGHT(varying(40));
    IS_CAUGHT(never_returns());
}
