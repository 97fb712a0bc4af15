#include "daemon/vm/vm.h"

#include "libutil/errand.h"
#include "libutil/units.h"

#define PATIENCE (500 * OP_MILLISECOND)
#define SWEEP_INTERVAL (10 * OP_SECOND)
#define KEPT_FOR (120 * OP_SECOND)
#define KEPT_IF_SHORT OP_SECOND

enum { MOST_WALKS = 4, STUB_FACT = 0 };

struct op_vm *op_vm_create(const struct op_runtime *runtime, const struct op_host *host,
			   int32_t pid, uint64_t code_address)
{
	const struct op_vm_kind *kind = runtime->language->vm;
	struct op_vm *vm = op_alloc(1, kind->size);

	vm->kind = kind;
	vm->runtime = *runtime;
	vm->memory.host = host;
	vm->memory.pid = vm->memory.asked_tid = vm->memory.sampled_tid = pid;
	vm->memory.lasting_address = code_address;
	vm->facts.memory = &vm->memory;
	vm->code.facts = &vm->facts;
	return vm;
}

void op_vm_destroy(struct op_vm *vm)
{
	if (!vm)
		return;
	vm->kind->deinit(vm);
	op_code_map_deinit(&vm->code);
	op_facts_deinit(&vm->facts);
	op_vector_deinit(&vm->run.frames);
	op_vector_deinit(&vm->run.names);
	op_vector_deinit(&vm->file_ranges);
	op_buffer_deinit(&vm->stack);
	free(vm);
}

static void destroy_job(void *job)
{
	op_vm_destroy(job);
}

static void walk_once(struct op_vm *vm)
{
	vm->run.frames.count = vm->run.names.count = 0;
	vm->run.state.ran_off_stack = false;
	vm->memory.has_missed = false;
	op_facts_begin_walk(&vm->facts, vm->run.time);
	vm->run.outcome = *vm->runtime.problem ? OP_VM_NOT_ITS_FRAME : vm->kind->walk(vm);
}

/* Only a lack of permission is reported. Other failures mean that the process has ended. */
static void check_access(struct op_vm *vm)
{
	const struct op_host *host = vm->memory.host;
	uint8_t byte;

	if (host->read_memory(host, vm->memory.sampled_tid, vm->memory.lasting_address, &byte, 1) <
		    0 &&
	    (errno == EPERM || errno == EACCES))
		op_runtime_refuse(&vm->runtime, "in a process that may not be traced");
}

static void walk_and_confirm(void *job)
{
	struct op_vm *vm = job;
	bool needs_walk = vm->memory.has_missed;

	if (!vm->memory.opened_at) {
		check_access(vm);
		needs_walk = true;
	}
	op_vm_memory_open(&vm->memory);
	for (int walks = 0; walks < MOST_WALKS; walks++) {
		if (needs_walk)
			walk_once(vm);
		if (op_facts_confirm(&vm->facts))
			return;
		needs_walk = true;
	}
	op_vm_keep_frames(vm, 0);
	vm->run.outcome = OP_VM_FAILED;
}

/* The sample's bytes are in a ring buffer, which would be overwritten under an abandoned errand. */
static void take_copy_of_sample(struct op_vm *vm)
{
	struct op_unwind_state *state = &vm->run.state;
	size_t pages_size = state->pages.count * sizeof(*state->pages.items);
	size_t passed = (size_t)OP_MIN(op_unwind_stack_pointer(state) - state->stack_start,
				       state->stack_size);

	vm->stack.count = 0;
	op_buffer_append(&vm->stack, state->pages.items, pages_size);
	if (passed < state->stack_size)
		op_buffer_append(&vm->stack, state->stack + passed, state->stack_size - passed);
	state->pages.items = (const struct op_stack_page *)vm->stack.items;
	state->stack = vm->stack.count ? vm->stack.items + pages_size : NULL;
	state->stack_start += passed;
	state->stack_size -= passed;
	if (vm->run.sampled) {
		vm->sampled = *vm->run.sampled;
		vm->run.sampled = &vm->sampled;
	}
}

bool op_vm_walk(struct op_vm *vm)
{
	vm->memory.may_read = false;
	walk_once(vm);
	vm->facts.cached_walks += !vm->memory.has_missed;
	if (!vm->memory.has_missed && !vm->facts.listed.count)
		return true;

	auto_free char *path = op_format("/proc/%d/mem", vm->memory.pid);
	const struct op_errand errand = { walk_and_confirm, destroy_job, vm, path, PATIENCE };
	struct op_error ignored;

	take_copy_of_sample(vm);
	return op_errand_run(&errand, &ignored) == 0;
}

void op_vm_sweep(struct op_vm *vm, uint64_t now, bool is_memory_short)
{
	uint64_t unused_since = 0;

	if (is_memory_short || now >= vm->swept_at + SWEEP_INTERVAL) {
		vm->swept_at = now;
		unused_since = now - OP_MIN(now, is_memory_short ? KEPT_IF_SHORT : KEPT_FOR);
		op_code_map_sweep(&vm->code, unused_since);
	}
	op_facts_sweep(&vm->facts, unused_since);
}

struct stub {
	struct op_fact fact;
	struct op_script_frame *frame;
};

static void deinit_stub(struct op_fact *fact)
{
	op_script_frame_release(((struct stub *)fact)->frame);
}

struct op_script_frame *op_vm_label(struct op_vm *vm, const struct op_language *language,
				    const char *name)
{
	struct op_digest digest = op_digest_bytes(name, strlen(name));
	const struct op_fact_key key = { STUB_FACT, digest.low, digest.high };
	const struct op_known_fact *known = op_table_find(&vm->facts.by_key, &key);
	struct stub *stub = known ? (struct stub *)known->fact :
				    op_fact_create(&vm->facts, sizeof(*stub), deinit_stub);

	if (stub && !known) {
		stub->frame = op_script_function_frame(
			op_script_function_create(language, name, "", 0), 0);
		op_facts_add(&vm->facts, key, &stub->fact);
	}
	if (stub)
		stub->fact.used_at = vm->run.time;
	return stub ? stub->frame : NULL;
}
