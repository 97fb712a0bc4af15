#include "daemon/stacks/scripts.h"

#include "daemon/script/reader.h"
#include "daemon/stacks/stages.h"
#include "daemon/stacks/vm_frames.h"

/* One sample of a process that runs a script. */
struct merge {
	struct op_walk *walk;
	struct op_script_stage *stage;
	struct op_script_functions *functions;
	const struct op_interpreter *interpreter;
	const struct op_script_stack *script; /* NULL if it is not known */
	bool has_read_functions;
};

void op_script_stage_deinit(struct op_script_stage *stage)
{
	op_each (seen, &stage->languages) {
		op_live_image_release(seen->image);
		op_script_frame_release(seen->unknown);
	}
	op_vector_deinit(&stage->languages);
	op_vector_deinit(&stage->loops.frames);
	op_vector_deinit(&stage->insertions);
}

static struct op_script_target target_of(const struct merge *merge)
{
	const struct op_task *task = merge->walk->task;

	return (struct op_script_target){ merge->walk->machine->options.host,
					  merge->interpreter->runtime.process, task->process->pid,
					  task->tid };
}

/* A thread that has not had a CPU since its sample still has the same frames. */
static const struct op_script_stack *read_blocked_thread(const struct merge *merge)
{
	const struct op_off_cpu *off_cpu = merge->walk->sample->off_cpu;
	struct op_task *task = merge->walk->task;

	if (!off_cpu || !off_cpu->serial || off_cpu->lacks_stack)
		return NULL;

	const struct op_script_target target = target_of(merge);
	struct op_blocked_thread thread = { off_cpu->serial, off_cpu->thread_pointer,
					    task->script_hint };
	bool is_read = op_read_blocked_script(&target, &thread, &merge->stage->blocked);

	task->script_hint = thread.hint;
	return is_read ? &merge->stage->blocked : NULL;
}

/* After an exec, the kernel goes on for a moment with what it knew of the program before. */
static const struct op_script_stack *find_script_stack(const struct merge *merge)
{
	const struct op_script_stack *script = merge->walk->sample->script;

	if (!script)
		script = read_blocked_thread(merge);
	if (!script || script->header.salt != merge->interpreter->runtime.process.salt ||
	    script->header.outcome == OP_SCRIPT_FAILED)
		return NULL;
	return script;
}

static struct op_script_frame *frame_of_slot(struct merge *merge, const struct op_script_slot *slot)
{
	struct op_script_frame *frame = op_script_functions_frame(merge->functions, slot);

	if (frame || merge->has_read_functions)
		return frame;

	const struct op_script_target target = target_of(merge);

	merge->has_read_functions = true;
	op_read_script_functions(&target, merge->script, merge->functions);
	return op_script_functions_frame(merge->functions, slot);
}

static const struct op_seen_language *find_language(struct op_script_stage *stage,
						    const struct op_language *language)
{
	op_each (seen, &stage->languages) {
		if (seen->language == language)
			return seen;
	}

	auto_free char *label = op_format("[%s]", language->name);
	struct op_seen_language *added = op_vector_add(&stage->languages);

	added->language = language;
	added->image = op_live_image_named(OP_IMAGE_SCRIPT, label);
	added->unknown =
		op_script_function_frame(op_script_function_create(language, NULL, NULL, 0), 0);
	return added;
}

/* NULL stands for any number of frames that are not known. */
static void insert_script_frame(struct merge *merge, size_t after, struct op_script_frame *known)
{
	struct op_script_stage *stage = merge->stage;
	const struct op_script_insertion *last =
		stage->insertions.count ? &stage->insertions.items[stage->insertions.count - 1] :
					  NULL;
	const struct op_seen_language *seen = find_language(
		stage, known ? known->function->language : merge->interpreter->runtime.language);
	struct op_frame frame = { .place.image = seen->image, .script = known ?: seen->unknown };

	if (!known && last && last->after == after && last->frame.script == frame.script)
		return;
	op_vector_push(&stage->insertions, ((struct op_script_insertion){ after, frame }));
}

static size_t count_groups(const struct op_script_stack *script)
{
	size_t groups = 0;
	bool is_open = false;

	for (size_t i = 0; script && i < script->header.count; i++) {
		const struct op_script_slot *slot = &script->slots[i];

		groups += slot->kind == OP_SLOT_ENTRY_FRAME;
		if (op_slot_is_frame(slot))
			is_open = slot->kind == OP_SLOT_FRAME;
	}
	return groups + is_open;
}

/*
 * The innermost group of script frames can exist just before its interpreter loop is entered, or
 * just after it has returned. So groups are matched to loops from the outermost, if both are known.
 */
static ptrdiff_t loop_of_first_group(const struct merge *merge)
{
	const struct op_loops *loops = &merge->stage->loops;

	if (!loops->are_all_known || merge->script->header.outcome != OP_SCRIPT_WHOLE)
		return 0;
	return (ptrdiff_t)(loops->frames.count + loops->beyond) -
	       (ptrdiff_t)count_groups(merge->script);
}

static void insert_groups(struct merge *merge)
{
	const struct op_script_stack *script = merge->script;
	const struct op_stack *stack = merge->walk->stack;
	struct op_script_stage *stage = merge->stage;
	const struct op_loops *loops = &stage->loops;
	ptrdiff_t loop = loop_of_first_group(merge);
	bool is_past_loops = false;
	size_t after = 0;

	for (size_t i = 0; i < script->header.count; i++) {
		const struct op_script_slot *slot = &script->slots[i];

		if (slot->kind == OP_SLOT_ANCHOR)
			continue;
		if ((size_t)OP_MAX(loop, 0) < loops->frames.count) {
			after = loops->frames.items[OP_MAX(loop, 0)];
		} else if (!is_past_loops) {
			is_past_loops = true;
			after = stack->count - 1;
			op_vector_push(&stage->insertions,
				       ((struct op_script_insertion){
					       after, { .place.image = merge->walk->gap } }));
		}
		insert_script_frame(merge, after,
				    op_slot_is_frame(slot) ? frame_of_slot(merge, slot) : NULL);
		loop += slot->kind == OP_SLOT_ENTRY_FRAME;
	}
	if (script->header.outcome == OP_SCRIPT_TOO_DEEP)
		insert_script_frame(merge, after, NULL);
}

/* Unless the native stack shows that the thread is in no script, the mark says what is missing. */
static void insert_mark(struct merge *merge)
{
	const struct op_stack *stack = merge->walk->stack;
	struct op_loops *loops = &merge->stage->loops;
	bool is_known_empty = merge->script && merge->script->header.outcome == OP_SCRIPT_WHOLE;

	if (!is_known_empty && !op_runtime_knows_loop(&merge->interpreter->runtime))
		op_assume_loop(loops, stack, merge->interpreter);
	if (loops->frames.count)
		insert_script_frame(merge, loops->frames.items[loops->frames.count - 1], NULL);
	else if (!is_known_empty && stack->root != OP_ROOT_WHOLE)
		insert_script_frame(merge, stack->count - 1, NULL);
}

static void insert_innermost_frame(struct merge *merge)
{
	const struct op_script_stack *script = merge->script;

	for (size_t i = 0; script && i < script->header.count; i++) {
		if (op_slot_is_frame(&script->slots[i])) {
			insert_script_frame(merge, 0, frame_of_slot(merge, &script->slots[i]));
			return;
		}
	}
	if (!script || script->header.outcome != OP_SCRIPT_WHOLE)
		insert_script_frame(merge, 0, NULL);
}

/* Works from the outside in, so that each native frame is moved once. */
static void apply_insertions(const struct op_script_stage *stage, struct op_stack *stack)
{
	size_t native = stack->count;
	size_t added = stage->insertions.count;

	stack->count = OP_MIN(native + added, OP_MAX_FRAMES);
	while (added) {
		size_t to = native + added - 1;
		const struct op_script_insertion *next = &stage->insertions.items[added - 1];
		bool is_due = next->after + 1 >= native;
		struct op_frame frame = is_due ? next->frame : stack->frames[native - 1];

		added -= is_due;
		native -= !is_due;
		if (to < OP_MAX_FRAMES)
			stack->frames[to] = frame;
	}
}

/* A stack that is too long for them all ends after its last whole group, with the mark. */
static void mark_cut(struct merge *merge)
{
	const struct op_seen_language *seen =
		find_language(merge->stage, merge->interpreter->runtime.language);
	struct op_stack *stack = merge->walk->stack;
	size_t end = stack->count - 1;

	while (end > 1 && (stack->frames[end - 1].place.image->kind != OP_IMAGE_SCRIPT ||
			   stack->frames[end].place.image->kind == OP_IMAGE_SCRIPT))
		end--;
	stack->count = end > 1 ? end + 1 : stack->count;
	stack->frames[stack->count - 1] =
		(struct op_frame){ .place.image = seen->image, .script = seen->unknown };
	stack->root = OP_ROOT_TOO_DEEP;
}

/* The GIL's futexes are in its struct. Java sleeps on a futex too. */
static enum op_wait_reason find_reason(const struct merge *merge)
{
	enum { LARGEST_GIL = 224 };
	const struct op_off_cpu *off_cpu = merge->walk->sample->off_cpu;
	const struct op_script_stage *stage = merge->stage;

	if (!off_cpu || off_cpu->reason != OP_REASON_LOCK)
		return OP_REASON_UNKNOWN;
	if (merge->script && merge->script->header.global_lock &&
	    off_cpu->first_argument - merge->script->header.global_lock < LARGEST_GIL)
		return OP_REASON_GIL;
	if (!merge->walk->in_vm || !stage->insertions.count)
		return OP_REASON_UNKNOWN;

	const char *innermost = stage->insertions.items[0].frame.script->function->name;

	return op_after_prefix(innermost ?: "", "java.lang.Thread.sleep") ? OP_REASON_SLEEP :
									    OP_REASON_UNKNOWN;
}

static void choose_insertions(struct merge *merge)
{
	const struct op_stack *stack = merge->walk->stack;
	struct op_loops *loops = &merge->stage->loops;

	if (stack->root == OP_NO_STACK) {
		insert_innermost_frame(merge);
		return;
	}
	op_find_loops(loops, stack, merge->interpreter, merge->script);
	if (!count_groups(merge->script)) {
		insert_mark(merge);
		return;
	}
	if (stack->root == OP_ROOT_WHOLE)
		op_assume_loop(loops, stack, merge->interpreter);
	insert_groups(merge);
}

/* Returns whether any of them is a function of the script. */
static bool insert_vm_group(struct merge *merge, size_t index)
{
	const struct op_vm_groups *groups = merge->walk->vm_groups;
	uint32_t number = merge->walk->stack->frames[index].vm_group;
	bool has_function = false;

	for (size_t i = 0; number && !groups->is_void && i < groups->groups.items[number - 1].count;
	     i++) {
		struct op_script_frame *name =
			groups->names.items[groups->groups.items[number - 1].first + i];

		insert_script_frame(merge, index, name);
		has_function |= !name || name->function->language->vm;
	}
	return has_function;
}

/*
 * Each group becomes the caller of its own native frame. Without a copy of the stack, interpreted
 * frames cannot be told, so only the sampled instruction gets a name.
 */
static void choose_vm_insertions(struct merge *merge)
{
	struct op_walk *walk = merge->walk;
	struct op_stack *stack = walk->stack;
	bool is_known = walk->sample->registers && stack->root == OP_ROOT_WHOLE;
	bool has_function = false;

	if ((!walk->sample->registers || walk->sample->is_precise) &&
	    !walk->sample->is_under_overload && !stack->frames[0].vm_group &&
	    stack->frames[0].place.image == walk->task->process->jit_code) {
		op_name_vm_frame(walk, &stack->frames[0]);
		is_known &= stack->frames[0].vm_group != 0;
	}
	for (size_t i = 0; i < stack->count; i++) {
		has_function |= insert_vm_group(merge, i);
		if (stack->frames[i].place.image == walk->gap)
			insert_script_frame(merge, i, NULL);
	}
	if (stack->root == OP_NO_STACK ? !has_function : !is_known)
		insert_script_frame(merge, stack->count - 1, NULL);
}

void op_add_script_frames(struct op_walk *walk)
{
	const struct op_interpreter *interpreter = walk->task->process->script.interpreter;

	if (!interpreter || !interpreter->has_frames ||
	    walk->stack->root == OP_ROOT_NO_USER_CONTEXT)
		return;

	struct merge merge = {
		.walk = walk,
		.stage = walk->scripts,
		.functions = op_interpreters_functions(walk->scripts->interpreters),
		.interpreter = interpreter,
	};

	merge.stage->insertions.count = 0;
	if (walk->in_vm) {
		choose_vm_insertions(&merge);
	} else {
		merge.script = find_script_stack(&merge);
		choose_insertions(&merge);
	}

	bool is_cut = walk->stack->count + merge.stage->insertions.count > OP_MAX_FRAMES;

	apply_insertions(merge.stage, walk->stack);
	if (is_cut)
		mark_cut(&merge);
	walk->stack->reason = find_reason(&merge);
}
