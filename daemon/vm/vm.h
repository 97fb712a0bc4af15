/*
 * A virtual machine (VM) keeps the frames of its language on the native stack. So they are in the
 * sample's copy, and only what they refer to has to be read from the process. A walk covers one run
 * of such frames, up to the native code that has called them.
 */
#ifndef DAEMON_VM_VM_H
#define DAEMON_VM_VM_H

#include "daemon/vm/code.h"
#include "libop/unwind/rules/row.h"
#include "libop/unwind/state.h"

enum { OP_MOST_VM_FRAMES = 4096, OP_MOST_VM_FILE_RANGES = 64 };

/* The registers that lead from frame to frame. */
struct op_vm_position {
	uint64_t pc;
	uint64_t stack_pointer;
	uint64_t frame_pointer;
	bool was_called;
};

struct op_vm_frame {
	uint64_t pc; /* 0 for frames that are not on the stack */
	uint64_t stack_pointer;
	uint32_t first_name;
	uint32_t name_count;
};

enum op_vm_outcome {
	OP_VM_GOES_ON, /* only within a walk */
	OP_VM_HAS_CALLER,
	OP_VM_BEYOND_COPY,
	OP_VM_FAILED,
	OP_VM_NOT_ITS_FRAME, /* also if this VM's frames cannot be read at all */
};

struct op_vm_run {
	/* The innermost frame. Without a stack, a walk only names that one. */
	struct op_unwind_state state;
	bool was_called;
	bool has_stack;
	const struct op_user_registers *sampled; /* only if the frame is the leaf, or its caller */
	uint64_t time;

	/* The result of the walk. The names are valid until the next sweep. */
	enum op_vm_outcome outcome;
	OP_VECTOR(struct op_vm_frame) frames;
	struct op_vm_names names;
	struct op_vm_position caller;
};

/* Each kind of VM embeds this as the first member of its own struct. */
struct op_vm {
	const struct op_vm_kind *kind;
	struct op_runtime runtime;
	struct op_vm_run run;
	struct op_facts facts;
	struct op_code_map code;
	uint64_t swept_at;

	/* Where its file is mapped, as of an address space with this serial. */
	OP_VECTOR(struct op_code_range) file_ranges;
	uint64_t space_serial;

	/* Copies of the sample's data, since an abandoned errand may go on using them. */
	struct op_buffer stack;
	struct op_user_registers sampled;

	struct op_vm_memory memory;
};

struct op_vm_kind {
	size_t size; /* of its struct */
	const struct op_language *stubs; /* the language of the stubs that the VM generates */
	bool has_frames_in_file; /* its interpreter is in its ELF file, and has no CFI */

	/* Adds to the run's frames. It must cope with reads that are not allowed. */
	enum op_vm_outcome (*walk)(struct op_vm *vm);
	void (*deinit)(struct op_vm *vm);
};

/* The runtime must be a VM's, with the process's load bias. */
struct op_vm *op_vm_create(const struct op_runtime *runtime, const struct op_host *host,
			   int32_t pid, uint64_t code_address);
void op_vm_destroy(struct op_vm *vm);

/*
 * Walks from the frame that vm->run describes. Returns false if reading the process's memory hangs.
 * The abandoned errand then owns the VM and all its names.
 */
bool op_vm_walk(struct op_vm *vm);

/* Forgets what has not been used for a while, and sooner if memory is short. */
void op_vm_sweep(struct op_vm *vm, uint64_t now, bool is_memory_short);

/* The rest is for the implementations of op_vm_kind. This adds a frame without names. */
static inline void op_vm_add_frame(struct op_vm *vm, struct op_vm_position at)
{
	op_vector_push(&vm->run.frames, ((struct op_vm_frame){ at.pc, at.stack_pointer,
							       (uint32_t)vm->run.names.count, 0 }));
}

static inline void op_vm_add_name(struct op_vm *vm, struct op_script_frame *name)
{
	op_vector_push(&vm->run.names, name);
	vm->run.frames.items[vm->run.frames.count - 1].name_count++;
}

static inline void op_vm_add_names_of(struct op_vm *vm, const struct op_vm_site *site)
{
	for (size_t i = 0; i < site->name_count; i++)
		op_vm_add_name(vm, site->code->names.items[site->first_name + i]);
}

/* Drops all but the first count frames. */
static inline void op_vm_keep_frames(struct op_vm *vm, size_t count)
{
	if (count >= vm->run.frames.count)
		return;
	vm->run.names.count = vm->run.frames.items[count].first_name;
	vm->run.frames.count = count;
}

static inline struct op_vm_position op_vm_first_position(const struct op_vm *vm)
{
	const struct op_unwind_state *state = &vm->run.state;

	return (struct op_vm_position){ state->registers.pc, op_unwind_stack_pointer(state),
					op_unwind_frame_pointer(state), vm->run.was_called };
}

/* Reads a word from the sample's copy of the stack. Returns 0 if the copy does not have it. */
static inline uint64_t op_vm_stack_word(struct op_vm *vm, uint64_t address)
{
	uint64_t word;

	return op_unwind_load(&vm->run.state, address, &word) ? word : 0;
}

static inline bool op_vm_is_in_file(const struct op_vm *vm, uint64_t address)
{
	op_each (range, &vm->file_ranges) {
		if (op_code_range_includes(*range, address))
			return true;
	}
	return false;
}

/*
 * Returns a frame that has a name but no file, or NULL. A name must always have the same language.
 */
struct op_script_frame *op_vm_label(struct op_vm *vm, const struct op_language *language,
				    const char *name);

/* The same for a stub, which is code that the VM has generated for itself. */
static inline struct op_script_frame *op_vm_stub(struct op_vm *vm, const char *name)
{
	return op_vm_label(vm, vm->kind->stubs, name);
}

/* Each VM numbers its own kinds of fact from here. */
enum { OP_FIRST_KIND_OF_FACT = 1 };

#endif
