/* The call frame information in a jitdump, which is read as the file grows. */
#ifndef LIBOP_UNWIND_JIT_CFI_H
#define LIBOP_UNWIND_JIT_CFI_H

#include "libop/unwind/table.h"

struct op_jit_cfi;

struct op_jit_cfi *op_jit_cfi_create(void);
void op_jit_cfi_destroy(struct op_jit_cfi *cfi);

/* The offset in the file from which it wants the next bytes. */
uint64_t op_jit_cfi_offset(const struct op_jit_cfi *cfi);

/* Consumes the complete records in bytes. Returns false if there were none. */
bool op_jit_cfi_add(struct op_jit_cfi *cfi, struct op_cursor bytes);

/*
 * Whether the file has no usable header, or describes code without CFI. Most runtimes write none.
 */
bool op_jit_cfi_seems_unused(const struct op_jit_cfi *cfi);

/* Whether it can make no more tables. A new one that reads the file again starts without any. */
bool op_jit_cfi_is_full(const struct op_jit_cfi *cfi);

/* Roughly, in bytes. */
size_t op_jit_cfi_size(const struct op_jit_cfi *cfi);

/*
 * The table of the code that was at this address at this time, or NULL. Its offsets count from the
 * start of that code, which is stored in start.
 */
struct op_unwind_table *op_jit_cfi_find(struct op_jit_cfi *cfi, uint64_t address, uint64_t time,
					uint64_t *start);

#endif
