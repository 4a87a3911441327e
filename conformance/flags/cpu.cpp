// A little of everything that a flag for AArch64's back end might change.
extern "C" {
void use(const void *);
double sin(double);
extern int outside;
extern __thread int outside_each;
__attribute__((weak)) void maybe();
}

int zero, one = 1;
__thread int each;
static const int unused = 4;
static char pool[64], other_pool[64];
extern const char *const names[] = {"first", "second"};
__attribute__((section("own"))) int placed = 2, also_placed = 3;
__attribute__((constructor(200))) static void start() { use(pool), use(other_pool), zero++; }

struct Shape {
    virtual ~Shape();
    virtual int area() const { return 1; }
    char bytes[300];
    int bits : 3;
};
Shape::~Shape() { use(this); }
Shape shape;

int catches(const Shape &given, void (*call)(int)) {
    static Shape copy = given;
    try {
        call(given.area() + given.bits);
    } catch (int thrown) {
        return thrown;
    }
    return outside + each + outside_each;
}

int chooses(int which, int size) {
    char fixed[5000], varying[size];
    switch (which) {
    case 0: use(fixed); break;
    case 1: use(varying); return 7;
    case 2: maybe(); return 9;
    case 3: __builtin_memcpy(pool, other_pool, size); break;
    case 4: __builtin_trap();
    case 5: return __atomic_fetch_add(&one, size, __ATOMIC_SEQ_CST);
    }
    return which / size;
}

double sums(float *values, int count, double x) {
    for (int index = 0; index < count; index++) x += values[index] * x + 1 / __builtin_sqrtf(values[index]);
    return x == x ? sin(x) : -0.0;
}

long mixes(volatile long *word, long a, long b, long c) {
    *word = 0;
    __asm__("// a comment");
    return *word, a * b + c;
}

void jumps(const char *bytes) { use(*(void *const *)(bytes + 1)); }

// It wants every register, and calls a function that another module might replace.
__attribute__((noinline)) long crowds(volatile long *words) {
    long held[32];
#pragma unroll
    for (long &word : held) word = *words;
#pragma unroll
    for (long word : held) *words = word;
    return held[0];
}
long calls(long *words) { return crowds(words) + 1; }
