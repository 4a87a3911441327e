/* planish: LLVM IR in, machine code for AMD GPUs and AArch64 out; and a simulated GPU to run it on.
 *
 * The library has no global state, reads no file or environment variable, and starts no program. One thread at a time
 * may use a compiler or a device; any number of them may work at once. A bug in the library gives
 * PLANISH_INTERNAL_ERROR. A job for which the system refuses the memory gives PLANISH_ERROR.
 */
#ifndef PLANISH_H
#define PLANISH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Options, the last result, and memory that is kept from compile to compile. */
typedef struct planish_compiler planish_compiler;

typedef enum planish_status {
    PLANISH_OK = 0,
    /* The input or a flag is wrong or unsupported, a pointer is null, or memory is short. planish_messages says which. */
    PLANISH_ERROR = 1,
    /* A bug in planish. The compiler may still be used. */
    PLANISH_INTERNAL_ERROR = 2,
    /* Only a launch gives these two: its kernel broke a rule, or the progress callback stopped it. */
    PLANISH_FAULT = 3,
    PLANISH_INTERRUPTED = 4
} planish_status;

/* Such as "0.1.0". */
const char *planish_version(void);

/* The version, a "+", and a digest of this build's source. The same input, flags and revision give the same bytes. */
const char *planish_revision(void);

planish_compiler *planish_new(void);

/* Does nothing for null. */
void planish_free(planish_compiler *compiler);

/* Replaces the flags, unless one is wrong. They are the command's, such as "-mcpu=gfx942" and "-filetype=hsaco",
 * without -o and --link. The default is -filetype=obj. "-optimize-ir" optimises raw IR, and "-j0" uses all cores. */
planish_status planish_set_flags(planish_compiler *compiler, const char *const *flags, size_t count);

/* Copies a library of IR, such as ocml.bc, for all later compiles to link. Messages call it by this name. */
planish_status planish_add_library(planish_compiler *compiler, const char *name, const void *source, size_t size);

/* Compiles one module of LLVM IR, as text or bitcode. */
planish_status planish_compile(planish_compiler *compiler, const void *source, size_t size);

/* Assembles a whole AMD GPU file to a relocatable object. */
planish_status planish_assemble(planish_compiler *compiler, const void *source, size_t size);

/* The next two give the result of the last call that returned a status. The compiler owns it until the next one. */

/* The bytes of the file. After an error there are none. */
const uint8_t *planish_output(const planish_compiler *compiler, size_t *size);

/* UTF-8 lines, such as "error: 2:13: this value is never defined\n", or warnings and remarks, or "". Never null. */
const char *planish_messages(const planish_compiler *compiler);

/* A simulated GPU, for any processor. Its addresses are the host's, so the host uses its memory through plain pointers. */
typedef struct planish_device planish_device;

/* A code object that one device has loaded. It is never 0. */
typedef uint64_t planish_module;

typedef struct planish_parameter {
    const char *name, *type_name; /* "" where the compiler has recorded none */
    uint32_t offset, size;
    bool is_pointer;
} planish_parameter;

/* The device owns it until its module is unloaded. A later release may add fields at its end, so never copy one. */
typedef struct planish_kernel {
    const char *name, *processor;
    const planish_parameter *parameters; /* the explicit ones */
    size_t parameter_count;
    uint32_t wave_size, max_group_size;
    uint32_t vgprs, agprs, sgprs; /* vgprs includes the AGPRs */
    uint32_t vgpr_spills, sgpr_spills;
    uint32_t scratch_bytes; /* for each lane */
    uint32_t lds_bytes;     /* for each group, before a launch adds its own */
} planish_kernel;

/* What the last launch did. A later release may add fields at its end. */
typedef struct planish_report {
    uint64_t waves, instructions; /* 0 unless it finished */
    uint64_t cycles;              /* 0 unless it was timed too */
    size_t warning_count;
    /* Of the fault, or else of the first warning. They are "" and 0 where there is none, or it is not known. */
    const char *rule, *file;
    uint64_t line;
} planish_report;

planish_device *planish_device_new(void);

/* Also frees its allocations and its modules. Does nothing for null. */
void planish_device_free(planish_device *device);

/* As planish_messages: the error or the warnings of the device's last call that returned a status. */
const char *planish_device_messages(const planish_device *device);

/* Gives so many zero bytes, aligned to 256 at least. Messages call them by this name. */
planish_status planish_device_allocate(planish_device *device, const char *name, size_t size, void **start);

/* Lets kernels use the caller's memory in place. It must stay valid until it is released, and no other thread may use it
 * during a launch that does. */
planish_status planish_device_map(planish_device *device, const char *name, const void *start, size_t size,
                                  bool is_writable);

/* Frees the allocation, or ends the mapping, that starts here. */
planish_status planish_device_release(planish_device *device, const void *start);

/* Copies and loads a code object or a relocatable object, from any compiler. */
planish_status planish_device_load(planish_device *device, const void *code, size_t size, planish_module *module);

planish_status planish_device_unload(planish_device *device, planish_module module);

/* Finds a global variable, which keeps its value between launches. size may be null. */
planish_status planish_device_variable(planish_device *device, planish_module module, const char *name, void **start,
                                       size_t *size);

planish_status planish_device_kernel(planish_device *device, planish_module module, const char *name,
                                     const planish_kernel **kernel);

/* Lists a module's kernels. It is null past the last. */
const planish_kernel *planish_device_nth_kernel(const planish_device *device, planish_module module, size_t index);

/* How many waves a SIMD holds, in groups of so many lanes. It is 0 if no such group fits. */
uint32_t planish_kernel_occupancy(const planish_kernel *kernel, uint32_t group_size, uint32_t dynamic_lds);

/* Runs a kernel to its end. As for hipModuleLaunchKernel, arguments[i] points at the value of parameter i. The kernel can
 * reach the allocations, mappings and variables that pointers among its arguments lead to, directly or through other
 * memory. Unless the result is PLANISH_OK, no memory has changed. */
planish_status planish_device_launch(planish_device *device, const planish_kernel *kernel, const uint32_t groups[3],
                                     const uint32_t group_size[3], uint32_t dynamic_lds, void *const *arguments);

/* The device owns it until the next launch. It is null only for a null device. */
const planish_report *planish_device_report(const planish_device *device);

/* The rest hold for all later launches. */

/* Makes a rule, such as "global-race", an "error", a warning ("warn") or "off". */
planish_status planish_device_set_rule(planish_device *device, const char *rule, const char *level);

/* Makes every rule an error, but for those that have been set. */
void planish_device_set_strict(planish_device *device, bool is_strict);

/* Whether to model the cycles that a launch takes. It is off at first. */
void planish_device_set_timed(planish_device *device, bool is_timed);

/* How many wave instructions may run with no group finishing. It is 200 million at first. */
void planish_device_set_step_limit(planish_device *device, uint64_t instructions);

/* The most threads that a launch may use; 0, as at first, for one on each core. Results do not depend on it. */
void planish_device_set_threads(planish_device *device, size_t threads);

/* Callbacks run on the thread that launches. They must return, and must not use the device or its memory. */

/* It may be called thousands of times a second, and returns false to stop the launch. Null removes it. */
typedef bool planish_progress(void *context, uint64_t groups_done, uint64_t groups);
void planish_device_set_progress(planish_device *device, planish_progress *progress, void *context);

/* It gets what printf and asserts print: UTF-8 with no final NUL. With none, that goes to file descriptors 1 and 2. */
typedef void planish_printer(void *context, const char *text, size_t size, bool is_error);
void planish_device_set_printer(planish_device *device, planish_printer *printer, void *context);

#ifdef __cplusplus
}
#endif

#endif
