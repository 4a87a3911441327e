// No copy of an INLINE function is emitted, so the program links only if each of its calls is inlined.
// flags -Xclang -disable-llvm-passes
#include "check.h"

#define INLINE extern inline __attribute__((gnu_inline, always_inline))

int destroyed;
struct Guard {
    int digit;
    OPAQUE ~Guard() { destroyed = 10 * destroyed + digit; }
};
struct Large {
    long words[5];
};

OPAQUE int fail(int how) {
    if (how == 1) throw 7;
    if (how == 2) throw 2.5;
    if (how == 3) throw "other";
    return how;
}

INLINE int plain(int how) { return fail(how) + fail(0) + 1; }

INLINE long changes_its_copy(Large large) { return large.words[4] += 2; }

INLINE int cleans_up(int how) {
    Guard guard{1};
    return plain(how);
}

INLINE int catches_some(int how) {
    Guard guard{2};
    try {
        return cleans_up(how);
    } catch (int thrown) {
        return 100 + thrown;
    }
}

INLINE int jumps(int x) {
    asm goto("cbz %w0, %l1" : : "r"(x) : : zero);
    return 1;
zero:
    return 2;
}

// It has no landing pad, and so no personality, until its callee is inlined.
OPAQUE int adopts(int how) { return catches_some(how); }

// Two invokes share a landing pad.
OPAQUE int invokes(int first, int second) {
    int sum = 0;
    try {
        sum = catches_some(first);
        sum += plain(second);
    } catch (double) {
        sum += 1000;
    }
    return sum;
}

static bool gives(int (*run)(), int result, int order) {
    int actual = -1;
    destroyed = 0;
    try {
        actual = run();
    } catch (...) {
    }
    return actual == result && destroyed == order;
}

int main() {
    Large large = {{1, 2, 3, 4, 5}};
    CHECK(changes_its_copy(large) == 7 && large.words[4] == 5);
    CHECK(jumps(0) == 2 && jumps(3) == 1);
    CHECK(gives([] { return adopts(4); }, 5, 12));
    CHECK(gives([] { return adopts(1); }, 107, 12));
    CHECK(gives([] { return adopts(2); }, -1, 12));
    CHECK(gives([] { return invokes(4, 5); }, 11, 12));
    CHECK(gives([] { return invokes(1, 2); }, 1107, 12));
    CHECK(gives([] { return invokes(2, 0); }, 1000, 12));
    CHECK(gives([] { return invokes(3, 0); }, -1, 12));
    CHECK(gives([] { return invokes(0, 1); }, -1, 12));
}
