/* Compiles a kernel, and runs it on an array of this program's with no GPU. */
#include <planish.h>
#include <stdio.h>
#include <string.h>

static const char source[] = "define amdgpu_kernel void @scale(ptr addrspace(1) %numbers, i32 %factor) {\n"
                             "  %lane = call i32 @llvm.amdgcn.workitem.id.x()\n"
                             "  %at = getelementptr i32, ptr addrspace(1) %numbers, i32 %lane\n"
                             "  %old = load i32, ptr addrspace(1) %at\n"
                             "  %new = mul i32 %old, %factor\n"
                             "  store i32 %new, ptr addrspace(1) %at\n"
                             "  ret void\n"
                             "}\n";

int main(void) {
    const char *flags[] = {"-mcpu=gfx942", "-filetype=hsaco"};
    planish_compiler *compiler = planish_new();
    if (planish_set_flags(compiler, flags, 2) || planish_compile(compiler, source, strlen(source))) {
        fputs(planish_messages(compiler), stderr);
        return 1;
    }
    size_t size;
    const uint8_t *code = planish_output(compiler, &size);

    int32_t numbers[] = {0, 1, 2, 3}, *start = numbers, factor = 3;
    void *arguments[] = {&start, &factor};
    const uint32_t groups[] = {1, 1, 1}, group_size[] = {4, 1, 1};
    planish_device *device = planish_device_new();
    planish_module module;
    const planish_kernel *kernel;
    bool failed = planish_device_load(device, code, size, &module) ||
                  planish_device_kernel(device, module, "scale", &kernel) ||
                  planish_device_map(device, "numbers", numbers, sizeof numbers, true) ||
                  planish_device_launch(device, kernel, groups, group_size, 0, arguments);
    fputs(planish_device_messages(device), stderr);
    printf("%d %d %d %d\n", numbers[0], numbers[1], numbers[2], numbers[3]);
    planish_device_free(device);
    planish_free(compiler);
    return failed;
}
