/* The kernel's address space: its own text, modules, and code that it makes at run time. */
#ifndef DAEMON_MACHINE_KERNEL_KERNEL_CODE_H
#define DAEMON_MACHINE_KERNEL_KERNEL_CODE_H

#include "daemon/machine/kernel/modules.h"
#include "daemon/machine/kernel/text.h"
#include "daemon/store/recorder.h"

struct op_kernel_code {
	const char *root; /* "" except in tests */
	struct op_recorder *recorder;
	struct op_mapping text; /* empty if addresses are hidden */
	struct op_live_image *other;
	struct op_address_space *functions;
	struct op_address_space *sizeless_functions; /* the same from kallsyms: the last resort */
	bool should_read_kallsyms; /* at the next address that is in no known code */

	struct op_modules modules;
	struct op_address_space *module_code;
	struct op_address_space *module_code_before; /* the last change */
	uint64_t changed_at;
	uint64_t checked_at;
};

/* Takes over the text's image. */
void op_kernel_code_init(struct op_kernel_code *code, const char *root, struct op_kernel_text text,
			 struct op_recorder *recorder);
void op_kernel_code_deinit(struct op_kernel_code *code);

void op_kernel_code_check_modules(struct op_kernel_code *code);

/* Takes an OP_RECORD_KERNEL_FUNCTION. */
void op_kernel_code_apply(struct op_kernel_code *code, const struct op_mapping_record *function);

/* Takes an OP_RECORD_UNLISTED_FUNCTIONS. kallsyms is slow, so it is read only if a sample needs it.
 */
void op_kernel_code_expect_unlisted(struct op_kernel_code *code);
void op_kernel_code_forget_functions(struct op_kernel_code *code);

struct op_place op_kernel_code_find(struct op_kernel_code *code, uint64_t address, uint64_t time);

#endif
