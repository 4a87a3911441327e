/* The simulated device, as a program meets it. conformance/tools/check-c-library runs this, with the path of device.ll. */
#undef NDEBUG
#include <assert.h>
#include <planish.h>
#include <stdio.h>
#include <string.h>

static planish_compiler *compiler;
static planish_device *device;
static planish_module module;

static bool says(const char *text) {
    return strstr(planish_device_messages(device), text) != NULL;
}

static planish_module load(planish_device *on) {
    size_t size;
    const uint8_t *code = planish_output(compiler, &size);
    planish_module loaded;
    assert(planish_device_load(on, code, size, &loaded) == PLANISH_OK);
    return loaded;
}

static const planish_kernel *kernel(const char *name) {
    const planish_kernel *found;
    assert(planish_device_kernel(device, module, name, &found) == PLANISH_OK);
    return found;
}

static planish_status launch(const char *name, uint32_t groups, uint32_t lanes, void *const *arguments) {
    return planish_device_launch(device, kernel(name), (uint32_t[]){groups, 1, 1}, (uint32_t[]){lanes, 1, 1}, 0, arguments);
}

static void kernels_describe_themselves(void) {
    const planish_kernel *add = kernel("add");
    assert(add == planish_device_nth_kernel(device, module, 0) && !planish_device_nth_kernel(device, module, 4));
    assert(!strcmp(add->name, "add") && !strcmp(add->processor, "gfx942") && add->wave_size == 64);
    assert(add->parameter_count == 2 && add->parameters[0].is_pointer && !add->parameters[1].is_pointer);
    assert(add->parameters[1].offset == 8 && add->parameters[1].size == 8);
    assert(add->vgprs > 0 && add->sgprs > 0 && add->max_group_size == 1024 && !add->scratch_bytes && !add->lds_bytes);
    assert(planish_kernel_occupancy(add, 256, 0) == 8 && planish_kernel_occupancy(add, 256, 64 << 10) == 1);
}

static void memory_lasts_and_is_checked(void) {
    int32_t own[2] = {1, 2}, fixed[2] = {0}, **table, *total;
    size_t size;
    assert(!planish_device_allocate(device, "table", 2 * sizeof *table, (void **)&table) && (uintptr_t)table % 256 == 0);
    assert(!planish_device_map(device, "own", own, sizeof own, true));
    assert(!planish_device_map(device, "fixed", fixed, sizeof fixed, false));
    assert(!planish_device_variable(device, module, "total", (void **)&total, &size) && size == 4 && *total == 100);
    table[0] = fixed, table[1] = own, *total = 1000;

    struct { int8_t row; int32_t amount; } step = {1, 10};
    void *arguments[] = {&table, &step};
    assert(!launch("add", 1, 2, arguments) && !launch("add", 1, 1, arguments) && !*planish_device_messages(device));
    assert(own[0] == 21 && own[1] == 12 && *total == 1030);
    const planish_report *report = planish_device_report(device);
    assert(report->waves == 1 && report->instructions > 0 && report->cycles == 0 && !*report->rule);

    assert(launch("add", 1, 3, arguments) == PLANISH_FAULT && says("own") && says("add.c:12"));
    report = planish_device_report(device);
    assert(!strcmp(report->rule, "out-of-bounds-read") && !strcmp(report->file, "add.c") && report->line == 12);
    step.row = 0;
    assert(launch("add", 1, 2, arguments) == PLANISH_FAULT && says("fixed") && says("[read-only]"));
    step.row = 1;
    assert(!planish_device_release(device, own) && planish_device_release(device, own) == PLANISH_ERROR);
    assert(launch("add", 1, 2, arguments) == PLANISH_FAULT);
    assert(own[0] == 21 && *total == 1030);
    assert(!planish_device_release(device, table) && !planish_device_release(device, fixed));
}

static void rules_have_levels(void **cell) {
    void *arguments[] = {cell};
    assert(launch("race", 2, 1, arguments) == PLANISH_OK && says("warning: ") && says("[global-race]"));
    assert(planish_device_report(device)->warning_count > 0 && !strcmp(planish_device_report(device)->rule, "global-race"));
    planish_device_set_strict(device, true);
    assert(launch("race", 2, 1, arguments) == PLANISH_FAULT);
    assert(!planish_device_set_rule(device, "global-race", "off"));
    planish_device_set_timed(device, true);
    assert(!launch("race", 2, 1, arguments) && !*planish_device_messages(device) && planish_device_report(device)->cycles);
    planish_device_set_timed(device, false);
    assert(planish_device_set_rule(device, "races", "off") == PLANISH_ERROR && says("there is no rule"));
    assert(planish_device_set_rule(device, "hazard", "loud") == PLANISH_ERROR);
}

static bool count_down(void *calls, uint64_t done, uint64_t groups) {
    assert(done == 0 && groups == 3);
    return --*(int *)calls > 0;
}

static void a_launch_can_be_stopped(void **cell) {
    int calls = 3;
    void *arguments[] = {cell};
    **(int32_t **)cell = 7;
    planish_device_set_threads(device, 1);
    planish_device_set_progress(device, count_down, &calls);
    assert(launch("spin", 3, 1, arguments) == PLANISH_INTERRUPTED && calls == 0);
    planish_device_set_progress(device, NULL, NULL);
    planish_device_set_step_limit(device, 10000);
    assert(launch("spin", 1, 1, arguments) == PLANISH_FAULT && **(int32_t **)cell == 7);
}

static void collect(void *all, const char *text, size_t size, bool is_error) {
    assert(!is_error);
    strncat(all, text, size);
}

static void a_kernel_prints(void) {
    char all[16] = "";
    planish_device_set_printer(device, collect, all);
    assert(launch("greet", 1, 1, NULL) == PLANISH_OK && !strcmp(all, "hi\n"));
    planish_device_set_printer(device, NULL, NULL);
}

static void misuse_is_an_error(void) {
    const uint32_t one[] = {1, 1, 1};
    const planish_kernel *found;
    planish_module other;
    void *start, *null[] = {NULL};
    assert(planish_device_load(device, "junk", 4, &other) == PLANISH_ERROR);
    assert(planish_device_allocate(device, "all", SIZE_MAX, &start) == PLANISH_ERROR && says("out of memory"));
    assert(planish_device_map(device, "all", one, SIZE_MAX, false) == PLANISH_ERROR);
    assert(planish_device_kernel(device, module, "none", &found) == PLANISH_ERROR && says("no kernel \"none\""));
    assert(planish_device_variable(device, module, "none", &start, NULL) == PLANISH_ERROR);
    assert(launch("race", 1, 1, NULL) == PLANISH_ERROR && launch("race", 1, 1, null) == PLANISH_ERROR);
    assert(launch("greet", 1, 2000, NULL) == PLANISH_ERROR);
    assert(planish_device_launch(device, NULL, one, one, 0, NULL) == PLANISH_ERROR);
    assert(planish_device_launch(NULL, kernel("greet"), one, one, 0, NULL) == PLANISH_ERROR);

    planish_device *second = planish_device_new();
    load(second);
    assert(planish_device_launch(second, kernel("greet"), one, one, 0, NULL) == PLANISH_ERROR);
    planish_device_free(second);
    assert(!planish_device_unload(device, module) && planish_device_unload(device, module) == PLANISH_ERROR);
    assert(load(device) != module);
}

int main(int count, char **words) {
    static char source[1 << 14];
    FILE *file = count == 2 ? fopen(words[1], "r") : NULL;
    assert(file);
    size_t size = fread(source, 1, sizeof source, file);
    fclose(file);
    compiler = planish_new();
    assert(!planish_set_flags(compiler, (const char *[]){"-mcpu=gfx942", "-filetype=hsaco"}, 2));
    assert(!planish_compile(compiler, source, size));
    device = planish_device_new();
    module = load(device);
    void *cell;
    assert(!planish_device_allocate(device, "cell", 4, &cell));

    kernels_describe_themselves();
    memory_lasts_and_is_checked();
    a_kernel_prints();
    rules_have_levels(&cell);
    a_launch_can_be_stopped(&cell);
    misuse_is_an_error();
    planish_device_free(device);
    planish_device_free(NULL);
    planish_free(compiler);
    puts("the device passes");
}
