/* planish: LLVM IR in, machine code for AMD GPUs and AArch64 out.
 *
 * The library has no global state, reads no file or environment variable, and starts no program. One thread at a time
 * may use a compiler; any number of compilers may work at once. A bug in the library gives PLANISH_INTERNAL_ERROR.
 * A job for which the system refuses the memory gives PLANISH_ERROR.
 */
#ifndef PLANISH_H
#define PLANISH_H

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
    PLANISH_INTERNAL_ERROR = 2
} planish_status;

/* Such as "0.1.0". */
const char *planish_version(void);

/* The version, a "+", and a digest of this build's source. The same input, flags and revision give the same bytes. */
const char *planish_revision(void);

planish_compiler *planish_new(void);

/* Does nothing for null. */
void planish_free(planish_compiler *compiler);

/* Replaces the flags, unless one is wrong. They are the command's, such as "-mcpu=gfx942" and "-filetype=hsaco",
 * without -o and --link. The default is -filetype=obj. */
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

#ifdef __cplusplus
}
#endif

#endif
