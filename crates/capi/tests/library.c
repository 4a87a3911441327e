/* The C library, as a program meets it. conformance/tools/check-c-library builds and runs this. */
#undef NDEBUG
#include <assert.h>
#include <malloc.h>
#include <planish.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum { THREADS = 2, KERNELS = 1000, WARM_UP = 50, SLACK_BYTES = 4 << 10 };

static const char *const flags[] = {"-mcpu", "gfx942", "-filetype=hsaco"};
static pthread_barrier_t pause_here;

static planish_status compile(planish_compiler *compiler, const char *source) {
    return planish_compile(compiler, source, strlen(source));
}

static int output_has(const planish_compiler *compiler, const char *text) {
    size_t size;
    const uint8_t *bytes = planish_output(compiler, &size);
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

static void errors_are_values(void) {
    planish_compiler *compiler = planish_new();
    const char *wrong[] = {"-mcpu=gfx1100", "-frobnicate"}, *null[] = {NULL};
    assert(planish_set_flags(compiler, flags, 3) == PLANISH_OK);
    assert(planish_set_flags(compiler, wrong, 2) == PLANISH_ERROR);
    assert(strcmp(planish_messages(compiler), "error: unknown flag '-frobnicate'\n") == 0);
    assert(planish_set_flags(compiler, null, 1) == PLANISH_ERROR);
    assert(planish_compile(compiler, NULL, 5) == PLANISH_ERROR && compile(NULL, "") == PLANISH_ERROR);

    assert(compile(compiler, "define i32 @f() {\n  ret i32 %x\n}") == PLANISH_ERROR);
    assert(strcmp(planish_messages(compiler), "error: 2:11: this value is never defined\n") == 0);
    assert(!output_has(compiler, "ELF"));
    assert(compile(compiler, "") == PLANISH_OK && output_has(compiler, "gfx942") && !*planish_messages(compiler));
    planish_free(compiler);
    planish_free(NULL);
}

static void a_lack_of_memory_is_an_error(void) {
    planish_compiler *compiler = planish_new();
    struct rlimit old, tight;
    assert(planish_set_flags(compiler, flags, 3) == PLANISH_OK && getrlimit(RLIMIT_AS, &old) == 0);
    tight = (struct rlimit){800 << 20, old.rlim_max};
    assert(setrlimit(RLIMIT_AS, &tight) == 0);
    assert(compile(compiler, "@g = addrspace(4) constant [1000000000 x i8] zeroinitializer") == PLANISH_ERROR);
    assert(strstr(planish_messages(compiler), "error: out of memory") && compile(compiler, "") == PLANISH_OK);
    assert(setrlimit(RLIMIT_AS, &old) == 0);
    planish_free(compiler);
}

static void libraries_link_and_assembly_assembles(void) {
    planish_compiler *compiler = planish_new();
    const char library[] = "define i32 @answer() {\n ret i32 4242\n}", *listing[] = {"-mcpu=gfx942", "-filetype=asm"};
    assert(planish_add_library(compiler, "answers", library, strlen(library)) == PLANISH_OK);
    assert(planish_set_flags(compiler, listing, 2) == PLANISH_OK);
    assert(!compile(compiler, "declare i32 @answer()\ndefine i32 @f() {\n %a = call i32 @answer()\n ret i32 %a\n}"));
    assert(output_has(compiler, "0x1092"));

    size_t size;
    const uint8_t *text = planish_output(compiler, &size);
    assert(planish_assemble(compiler, text, size) == PLANISH_OK && output_has(compiler, "\177ELF"));
    planish_free(compiler);
}

static void *compile_kernels(void *first) {
    planish_compiler *compiler = planish_new();
    assert(planish_set_flags(compiler, flags, 3) == PLANISH_OK);
    for (int round = -WARM_UP; round <= KERNELS / THREADS; round++) {
        if (round == 0 || round == KERNELS / THREADS) {
            /* The first thread reads the heap's size between these. */
            pthread_barrier_wait(&pause_here);
            pthread_barrier_wait(&pause_here);
        }
        char name[32], source[512];
        int number = *(int *)first + round;
        snprintf(name, sizeof name, "kernel%d", number);
        snprintf(source, sizeof source,
                 "define amdgpu_kernel void @%s(ptr addrspace(1) %%out, i32 %%n) {\n"
                 "entry:\n  %%lane = call i32 @llvm.amdgcn.workitem.id.x()\n  br label %%loop\n"
                 "loop:\n  %%i = phi i32 [%%lane, %%entry], [%%next, %%loop]\n"
                 "  %%at = getelementptr i32, ptr addrspace(1) %%out, i32 %%i\n"
                 "  %%value = udiv i32 %%i, %d\n  store i32 %%value, ptr addrspace(1) %%at\n"
                 "  %%next = add i32 %%i, 64\n  %%more = icmp ult i32 %%next, %%n\n"
                 "  br i1 %%more, label %%loop, label %%done\ndone:\n  ret void\n}\n",
                 name, number);
        assert(compile(compiler, source) == PLANISH_OK && output_has(compiler, name));
    }
    planish_free(compiler);
    return NULL;
}

static long heap_when_paused(void) {
    pthread_barrier_wait(&pause_here);
    struct mallinfo2 heap = mallinfo2();
    pthread_barrier_wait(&pause_here);
    return (long)(heap.uordblks + heap.hblkhd);
}

static void threads_compile_and_memory_stays(void) {
    pthread_t threads[THREADS];
    int firsts[THREADS];
    pthread_barrier_init(&pause_here, NULL, THREADS + 1);
    for (int thread = 0; thread < THREADS; thread++) {
        firsts[thread] = 2000 + thread * KERNELS;
        assert(pthread_create(&threads[thread], NULL, compile_kernels, &firsts[thread]) == 0);
    }
    long before = heap_when_paused(), after = heap_when_paused();
    for (int thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], NULL);
    printf("%d kernels on %d threads: the heap went from %ld to %ld bytes\n", KERNELS, THREADS, before, after);
    fflush(stdout);
    assert(after - before < SLACK_BYTES);
}

int main(void) {
    assert(strstr(planish_revision(), planish_version()) && strchr(planish_revision(), '+'));
    errors_are_values();
    a_lack_of_memory_is_an_error();
    libraries_link_and_assembly_assembles();
    threads_compile_and_memory_stays();
    printf("planish %s: the C library passes\n", planish_version());
}
