#include "daemon/script/reader.h"

#include "daemon/script/walk/walk.h"
#include "libutil/cursor.h"
#include "libutil/errand.h"
#include "libutil/units.h"

#define PATIENCE (200 * OP_MILLISECOND)

/* The job of an errand. */
struct reading {
	struct script_walk walk;
	struct op_script_target target;
	uint64_t serial;
	bool is_unchanged;

	OP_VECTOR(struct op_script_slot) undefined;
	const struct op_script_slot *wanted; /* the undefined slot that is being read, or NULL */
	struct op_buffer definitions; /* each as its size and its bytes */
};

WALK_INLINE bool read_memory(struct script_walk *walk, void *bytes, __u32 size, __u64 address)
{
	const struct op_script_target *target = &((struct reading *)walk)->target;

	return target->host->copy_memory(target->host, target->tid, address, bytes, size) == size;
}

/*
 * Only the wanted function is sent. Its content hash is 0 if the BPF program found a page missing.
 * Such a page had not just been written, so the shape alone identifies the function.
 */
WALK_INLINE bool is_defined(struct script_walk *walk)
{
	const struct op_script_slot *wanted = ((struct reading *)walk)->wanted;

	return !wanted || wanted->id.shape != walk->code.id.shape ||
	       (wanted->id.content && wanted->id.content != walk->code.id.content);
}

WALK_INLINE void send_definition(struct script_walk *walk, __u32 size)
{
	struct reading *reading = (struct reading *)walk;

	walk->definition.header.id = reading->wanted->id;
	op_buffer_put_bytes(&reading->definitions, &walk->definition, size);
}

static struct reading *create_reading(const struct op_script_target *target)
{
	struct reading *reading = op_new(struct reading);

	reading->target = *target;
	reading->walk.process = target->process;
	reset_walk(&reading->walk);
	return reading;
}

static void destroy_reading(void *job)
{
	auto_free struct reading *reading = job;

	op_vector_deinit(&reading->undefined);
	op_buffer_deinit(&reading->definitions);
}

/* After a failure, the reading is no longer the caller's. */
static bool run_errand(struct reading *reading, void (*run)(void *job))
{
	auto_free char *path = op_format("/proc/%d/mem", reading->target.pid);
	const struct op_errand errand = { run, destroy_reading, reading, path, PATIENCE };
	struct op_error ignored;

	return op_errand_run(&errand, &ignored) == 0;
}

static void walk_stack(void *job)
{
	struct reading *reading = job;
	const struct op_script_target *target = &reading->target;

	walk_script_stack(&reading->walk, OP_SCRIPT_MOST_SLOTS);
	reading->is_unchanged = target->host->thread_serial(target->host, target->pid,
							    target->tid) == reading->serial;
}

bool op_read_blocked_script(const struct op_script_target *target, struct op_blocked_thread *thread,
			    struct op_script_stack *stack)
{
	struct reading *reading = create_reading(target);

	reading->serial = thread->serial;
	reading->walk.thread = (struct walk_thread){ thread->pointer, .hint = thread->hint };
#ifdef __aarch64__
	reading->walk.thread.has_data_above = true;
#endif
	if (!run_errand(reading, walk_stack))
		return false;

	const struct op_script_stack *found = &reading->walk.stack;
	bool is_unchanged = reading->is_unchanged;

	memcpy(stack, found, op_script_stack_size(found->header.count));
	thread->hint = reading->walk.thread.hint;
	destroy_reading(reading);
	return is_unchanged;
}

/* Checks the code object again afterwards. If it is unchanged, it kept its strings alive. */
static void read_function(struct reading *reading, const struct op_script_slot *slot)
{
	struct script_walk *walk = &reading->walk;
	size_t size_before = reading->definitions.count;

	reading->wanted = slot;
	reset_walk(walk);
	identify_code(walk, slot->address);
	reading->wanted = NULL;

	struct op_script_code_id before = walk->code.id;

	reset_walk(walk);
	if (!identify_code(walk, slot->address) ||
	    memcmp(&before, &walk->code.id, sizeof(before)) != 0)
		reading->definitions.count = size_before;
}

static void read_functions(void *job)
{
	enum { MOST_BYTES = 1024 * 1024 };
	struct reading *reading = job;

	op_each (slot, &reading->undefined) {
		if (reading->definitions.count < MOST_BYTES)
			read_function(reading, slot);
	}
}

static bool is_listed(const struct reading *reading, const struct op_script_slot *slot)
{
	op_each (listed, &reading->undefined) {
		if (listed->address == slot->address)
			return true;
	}
	return false;
}

void op_read_script_functions(const struct op_script_target *target,
			      const struct op_script_stack *stack,
			      struct op_script_functions *functions)
{
	struct reading *reading = create_reading(target);

	for (size_t i = 0; i < stack->header.count; i++) {
		const struct op_script_slot *slot = &stack->slots[i];

		if (op_slot_is_frame(slot) && !op_table_find(&functions->by_id, &slot->id) &&
		    !is_listed(reading, slot))
			op_vector_push(&reading->undefined, *slot);
	}
	if (!run_errand(reading, read_functions))
		return;

	struct op_cursor rest = op_buffer_cursor(&reading->definitions);
	uint64_t now = target->host->now(target->host);

	while (rest.left) {
		struct op_cursor definition = op_cursor_bytes(&rest);

		op_script_functions_define(functions, definition.at, definition.left, now);
	}
	destroy_reading(reading);
}
