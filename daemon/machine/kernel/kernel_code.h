/* The kernel's address space: its own text, modules, and code that it makes at run time. */
#ifndef DAEMON_MACHINE_KERNEL_KERNEL_CODE_H
#define DAEMON_MACHINE_KERNEL_KERNEL_CODE_H

#include "daemon/host/lookup.h"
#include "daemon/machine/kernel/modules.h"

/* The kernel's own code, from _stext on. Its size is 0 if its addresses are hidden from us. */
struct op_kernel_text {
	struct op_live_image *image;
	uint64_t start;
	uint64_t size;
};

struct op_kallsyms_lookup;

struct op_kernel_code {
	const struct op_host *host;
	struct op_image_sink sink;
	struct op_mapping text;
	struct op_live_image *other; /* for addresses in no known code */

	/*
	 * The BPF programs and trampolines that records have announced. An unloaded one has no
	 * image.
	 */
	struct op_address_space *functions;

	/* Those that predate the recording. Only kallsyms lists them, and it gives no sizes. */
	struct op_address_space *sizeless_functions;
	bool should_read_kallsyms; /* at the next address that is in no known code */
	struct op_kallsyms_lookup *kallsyms; /* while it is being read */

	struct op_modules modules;
	struct op_address_space *module_code;
	struct op_address_space *previous_module_code; /* before changed_at */
	uint64_t changed_at;
	uint64_t checked_at;
};

/* Takes over the text's image. */
void op_kernel_code_init(struct op_kernel_code *code, const struct op_host *host,
			 struct op_kernel_text text, struct op_image_sink sink);

/* The lookup thread must have ended. */
void op_kernel_code_deinit(struct op_kernel_code *code);

static inline bool op_kernel_code_is_hidden(const struct op_kernel_code *code)
{
	return code->text.start == code->text.end;
}

void op_kernel_code_check_modules(struct op_kernel_code *code);

/* These take an OP_RECORD_KERNEL_FUNCTION and an OP_RECORD_UNLISTED_FUNCTIONS. */
void op_kernel_code_apply(struct op_kernel_code *code, const struct op_mapping_record *function);
void op_kernel_code_expect_unlisted(struct op_kernel_code *code);

/* For when records of functions may have been missed. */
void op_kernel_code_forget_functions(struct op_kernel_code *code);

/*
 * Returns false if the address needs kallsyms, which has not been read yet. That is slow, so it
 * starts only now, on the lookup thread. Ask again when the lookup is done.
 */
bool op_kernel_code_can_find(struct op_kernel_code *code, struct op_lookup_thread *lookups,
			     uint64_t address, uint64_t time);
struct op_place op_kernel_code_find(struct op_kernel_code *code, uint64_t address, uint64_t time);

#endif
