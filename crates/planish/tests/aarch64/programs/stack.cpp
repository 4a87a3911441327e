// Objects share a slot only if their lifetimes never overlap.
#include <setjmp.h>
#include <string.h>

#include "check.h"

static const void *last;
OPAQUE static void fill(char *bytes, int size, int byte) { last = memset(bytes, byte, size); }
OPAQUE static void expect(const char *bytes, int size, int byte) {
    while (size--) CHECK(bytes[size] == byte);
}
#define OBJECT(name, size, byte) char name[size]; fill(name, size, byte)
#define EXPECT(name, byte) expect(name, sizeof name, byte)

OPAQUE static void loops(int turns) {
    OBJECT(outer, 64, 1);
    for (int turn = 0; turn < turns; turn++) {
        OBJECT(each, 48, turn);
        if (turn % 3 == 0) {
            OBJECT(first, 80, 2);
            if (turn == 6) continue;
            EXPECT(first, 2);
        } else {
            alignas(64) OBJECT(second, 24, 3);
            CHECK((unsigned long)last % 64 == 0);
            EXPECT(second, 3);
        }
        EXPECT(each, turn);
    }
    EXPECT(outer, 1);
}

struct Watched {
    char bytes[40];
    int byte;
    OPAQUE Watched(int byte) : byte(byte) { fill(bytes, 40, byte); }
    ~Watched() {
        OBJECT(scratch, 44, 99);
        EXPECT(bytes, byte);
    }
};
OPAQUE static void throw_if(bool should) {
    if (should) throw 1;
}

OPAQUE static void exceptions(int which) {
    Watched outer(4);
    try {
        { Watched first(5); throw_if(which == 0); }
        { Watched second(6); throw_if(which == 1); }
    } catch (int) {
        Watched third(7);
    }
}

static jmp_buf place;
OPAQUE static void jump_back() { longjmp(place, 1); }

// `kept` has ended, as far as the graph shows, when `later` starts.
OPAQUE static void second_return() {
    {
        OBJECT(kept, 32, 8);
        if (setjmp(place)) return EXPECT(kept, 8);
    }
    OBJECT(later, 32, 9);
    jump_back();
}

// A load of the first must not pass a store to the second.
OPAQUE static long order(long x) {
    long sum;
    { long first[2]; fill((char *)first, 16, 0); first[1] = x; fill((char *)first, 8, 0); sum = first[0] + first[1]; }
    { long second[2] = {5, 6}; expect((char *)second, 1, 5); sum += second[1]; }
    return sum;
}

int main() {
    loops(10);
    for (int which = 0; which < 3; which++) exceptions(which);
    second_return();
    CHECK(order(30) == 36);
}
