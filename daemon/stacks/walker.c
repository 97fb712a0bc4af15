#include "daemon/stacks/walker.h"

#include "libop/unwind/step.h"
#include "libutil/file.h"

/* How many calls deeper a thread may be by the time that a precise sample interrupts it. */
enum { MOST_CALLS_IN_SKID = 4 };

/* One sample's walk. */
struct walk {
	struct op_walker *walker;
	const struct op_task *task;
	const struct op_record *record;
	bool in_kernel; /* the sampled instruction is */
	bool is_past_leaf;
	struct op_place place; /* of the latest frame */
	const struct op_mapping *user_mapping; /* the latest, where its caller mostly is too */
};

/* The first frame is the sampled instruction, which has its own place in the entry. */
static void add_frame(struct walk *walk, struct op_place place, bool is_return_address)
{
	struct op_walker *walker = walk->walker;

	if (walk->is_past_leaf && walker->frame_count < OP_MAX_FRAMES)
		walker->frames[walker->frame_count++] =
			(struct op_frame){ place, is_return_address };
	walk->is_past_leaf = true;
	walk->place = place;
}

/* False if the address is in no code, and so is no frame. */
static bool add_user_frame(struct walk *walk, uint64_t address, bool is_return_address)
{
	struct op_place place = op_process_find(walk->task->process, address - is_return_address,
						walk->record->time, walk->user_mapping);

	if (!place.mapping)
		return false;
	walk->user_mapping = place.mapping;
	place.offset += is_return_address;
	add_frame(walk, place, is_return_address);
	return true;
}

/* How to leave the latest frame. False if its image's table is not to be had. */
static bool find_step(const struct walk *walk, bool is_return_address, const struct op_step **step)
{
	struct op_live_image *image = walk->place.image;

	*step = NULL;
	if (image->kind == OP_IMAGE_ANONYMOUS)
		return true;
	if (image->table_state == OP_TABLE_ABSENT) {
		struct op_image_user user = op_task_as_user(walk->task, walk->place.mapping);

		op_unwind_tables_request(walk->walker->tables, image, &user);
	}
	image->table_used_at = walk->record->time;
	if (image->table_state != OP_TABLE_READ || !image->unwind_table)
		return false;

	/* A call can be the last instruction of its function. */
	*step = op_unwind_table_step(image->unwind_table, walk->place.offset - is_return_address);
	return true;
}

static bool is_root(const struct walk *walk, const struct op_step *step)
{
	const char *path = walk->place.image->path;

	if (!step || step->kind != OP_STEP_NEAR_ENTRY)
		return step && step->kind == OP_STEP_ROOT;

	/* A library's entry point means nothing, unless it is the loader. */
	return strcmp(path, walk->task->process->application ?: "") == 0 ||
	       op_after_prefix(op_base_name(path), "ld-") ||
	       op_after_prefix(op_base_name(path), "ld.so");
}

/* Starts at pc, or if that is 0 at the address in the registers. */
static enum op_stack_root walk_copy(struct walk *walk, uint64_t pc)
{
	const struct op_sample *sample = &walk->record->sample;
	bool in_kernel = walk->in_kernel;
	bool is_return_address = false;
	struct op_unwind_state state;
	const struct op_step *step;

	op_unwind_begin(&state, sample->registers, sample->stack, sample->stack_size);
	if (pc)
		state.pc = pc;

	/* In exec and exit, the registers outlast the memory that they refer to. */
	if ((in_kernel && !sample->stack_size) || !add_user_frame(walk, state.pc, false))
		return in_kernel ? OP_ROOT_NO_USER_CONTEXT : OP_ROOT_NO_WAY_ON;
	if (sample->is_32_bit)
		return OP_ROOT_NO_WAY_ON;

	while (walk->walker->frame_count < OP_MAX_FRAMES) {
		if (!find_step(walk, is_return_address, &step))
			return walk->place.image->table_state == OP_TABLE_READ ? OP_ROOT_NO_WAY_ON :
										 OP_ROOT_SKIPPED;
		if (is_root(walk, step))
			return OP_ROOT_WHOLE;

		/*
		 * A handler "returns" to the very start of its trampoline, which no call precedes.
		 */
		if (step && (step->is_signal_frame || step->kind == OP_STEP_SIGNAL_RETURN) &&
		    walk->walker->frame_count)
			walk->walker->frames[walk->walker->frame_count - 1].is_return_address =
				false;

		enum op_step_result result = op_unwind_step(&state, walk->place.image->unwind_table,
							    step, is_return_address);

		is_return_address = result == OP_STEPPED_TO_CALLER;
		if (result == OP_STEP_FAILED || !add_user_frame(walk, state.pc, is_return_address))
			return state.ran_off_stack ? OP_ROOT_TOO_DEEP : OP_ROOT_NO_WAY_ON;
	}
	return OP_ROOT_TOO_DEEP;
}

/* The kernel's walk by frame pointers, which goes on into whatever is not one. */
static enum op_stack_root follow_user_chain(struct walk *walk, struct op_cursor chain)
{
	bool in_kernel = walk->in_kernel;
	const struct op_step *step;

	for (bool is_first = true; chain.left; is_first = false) {
		if (!add_user_frame(walk, op_cursor_native64(&chain), !is_first))
			return is_first && in_kernel ? OP_ROOT_NO_USER_CONTEXT : OP_ROOT_NO_WAY_ON;
		if (find_step(walk, !is_first, &step) && is_root(walk, step))
			return OP_ROOT_WHOLE;
	}
	return walk->walker->frame_count + 1 >= walk->walker->longest_chain ? OP_ROOT_TOO_DEEP :
									      OP_ROOT_NO_WAY_ON;
}

/* Leaves chain at the user part, if there is one. */
static void follow_kernel_chain(struct walk *walk, struct op_cursor *chain)
{
	bool is_kernel_context = false;

	while (chain->left) {
		uint64_t address = op_cursor_native64(chain);

		if (address == (uint64_t)PERF_CONTEXT_USER)
			return;
		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			is_kernel_context = address == (uint64_t)PERF_CONTEXT_KERNEL;
		else if (is_kernel_context && address)
			add_frame(walk,
				  op_kernel_code_find(walk->walker->kernel, address,
						      walk->record->time),
				  true);
	}
}

/*
 * For a precise sample the kernel puts the precise address into the registers. The others are
 * of that moment with recent PEBS, but of the later interrupt with IBS and older PEBS. The sample
 * does not say which, so the interrupt's address, which heads the chain, is the second try.
 */
static enum op_stack_root walk_precise_copy(struct walk *walk, struct op_cursor chain)
{
	uint64_t interrupted = op_cursor_native64(&chain);
	enum op_stack_root root = walk_copy(walk, 0);

	if (root == OP_ROOT_WHOLE || !interrupted || interrupted == walk->record->sample.address)
		return root;

	size_t first_count = walk->walker->frame_count;

	walk->walker->frame_count = 0;

	enum op_stack_root second_root = walk_copy(walk, interrupted);

	/* A walk that starts in the wrong function soon meets something that is no return address.
	 */
	if (second_root == OP_ROOT_WHOLE || walk->walker->frame_count > first_count)
		return second_root;
	walk->walker->frame_count = 0;
	return walk_copy(walk, 0);
}

static bool is_in_function_of(const struct op_frame *frame, const struct op_place *leaf)
{
	const struct op_live_image *image = frame->place.image;

	if (!leaf->image || image != leaf->image)
		return false;
	return image->table_state != OP_TABLE_READ || !image->unwind_table ||
	       op_unwind_table_same_function(image->unwind_table, leaf->offset,
					     frame->place.offset - frame->is_return_address);
}

/* Drops the sampled function's frame, and what it has called since. If it has returned, all stay.
 */
static void drop_frames_through_leaf(const struct walk *walk)
{
	struct op_walker *walker = walk->walker;
	struct op_place leaf = op_process_find(walk->task->process, walk->record->sample.address,
					       walk->record->time, NULL);

	for (size_t i = 0; i < OP_MIN(walker->frame_count, MOST_CALLS_IN_SKID + 1); i++) {
		if (!is_in_function_of(&walker->frames[i], &leaf))
			continue;
		walker->frame_count -= i + 1;
		memmove(walker->frames, &walker->frames[i + 1],
			walker->frame_count * sizeof(*walker->frames));
		return;
	}
}

/* For a sample in user code whose stack was taken some instructions later. */
static enum op_stack_root walk_after_skid(struct walk *walk, struct op_cursor chain)
{
	/* The first frame need not be the leaf's, so it is kept until that is known. */
	walk->is_past_leaf = true;

	enum op_stack_root root = walk->record->sample.registers ? walk_precise_copy(walk, chain) :
								   follow_user_chain(walk, chain);

	drop_frames_through_leaf(walk);
	return root;
}

enum op_stack_root op_walk_stack(struct op_walker *walker, const struct op_task *task,
				 const struct op_record *record, bool is_precise)
{
	const struct op_sample *sample = &record->sample;
	struct walk walk = { .walker = walker, .task = task, .record = record };
	struct op_cursor chain = sample->chain;

	walker->frame_count = 0;
	if (sample->mode != OP_MODE_USER && sample->mode != OP_MODE_KERNEL)
		return OP_ROOT_NO_WAY_ON;
	follow_kernel_chain(&walk, &chain);
	walk.in_kernel = sample->mode == OP_MODE_KERNEL;
	walk.is_past_leaf = walk.in_kernel;

	/*
	 * With addresses hidden the kernel's frames are all alike, and one says as much. User code
	 * has kernel frames only if it entered the kernel after a precise sample.
	 */
	if (!walker->kernel->text.end || !walk.in_kernel)
		walker->frame_count = 0;
	if (walker->frame_count + 1 >= walker->longest_chain)
		return OP_ROOT_TOO_DEEP;
	if (is_precise && !walk.in_kernel && (sample->registers || chain.left))
		return walk_after_skid(&walk, chain);
	if (sample->registers)
		return walk_copy(&walk, 0);
	if (chain.left)
		return follow_user_chain(&walk, chain);
	if (sample->mode == OP_MODE_USER)
		return OP_ROOT_NO_WAY_ON;
	return task->tid == 0 || strcmp(task->process->application ?: "", OP_KERNEL_IMAGE) == 0 ?
		       OP_ROOT_WHOLE :
		       OP_ROOT_NO_USER_CONTEXT;
}
