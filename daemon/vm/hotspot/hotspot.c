/*
 * Walks HotSpot's frames. A compiled frame has a fixed size, and an interpreted one has a frame
 * pointer. A half-built frame has several possible callers, which are tried in turn until one leads
 * all the way out to native code.
 */
#include "daemon/vm/hotspot/hotspot.h"

#include "daemon/vm/hotspot/methods.h"
#include "daemon/vm/hotspot/sites.h"

enum { WORD = sizeof(uint64_t) };

/* By their DWARF numbers. */
enum { RAX = 0, RBX = 3, R11 = 11, R13 = 13 };

/* The words of an interpreted frame, from its frame pointer. */
enum { RETURN_SLOT = 1, SENDER_SP_SLOT = -1, LAST_SP_SLOT = -2, METHOD_SLOT = -3, BCP_SLOT = -8 };

enum { MOST_PUSHED_BYTES = 6 * WORD };
enum { MOST_CALLERS = 20, MOST_CHOICES = 3, LARGEST_STUB_FRAME = 8192, LARGEST_FRAME = 1 << 20 };

/* A possible caller, and what its callee implies about it. */
struct place {
	struct op_vm_position at;
	bool has_java_callee;
	bool may_be_native;

	/* The callee's name, if it was first read after the sample and so has to be verified. */
	uint64_t late_callee;
	bool doubts_callee;
};

struct callers {
	size_t count;
	struct place items[MOST_CALLERS];
};

struct walk {
	struct op_hotspot *jvm;
	struct op_vm *vm;
	int steps_left;
	int choices;
	bool doubts_first; /* drop the innermost frame's name if the walk fails */
};

static uint64_t frame_slot(const struct walk *walk, uint64_t frame_pointer, int64_t slot)
{
	return op_vm_stack_word(walk->vm, frame_pointer + (uint64_t)(slot * WORD));
}

/* 0 unless the frame is the one that was sampled. */
static uint64_t sampled_register(const struct walk *walk, struct op_vm_position at, unsigned number)
{
	const struct op_user_registers *sampled = walk->vm->run.sampled;

	return sampled && !at.was_called ? sampled->values[number] : 0;
}

static struct place *propose(struct callers *callers, struct op_vm_position callee,
			     struct op_vm_position caller)
{
	if (!caller.pc || caller.stack_pointer - callee.stack_pointer > LARGEST_FRAME ||
	    callers->count == MOST_CALLERS)
		return NULL;
	caller.was_called = true;
	callers->items[callers->count] = (struct place){ .at = caller };
	return &callers->items[callers->count++];
}

static struct place *propose_depth(const struct walk *walk, struct callers *callers,
				   struct op_vm_position at, int32_t depth,
				   bool keeps_frame_pointer)
{
	uint64_t slot = at.stack_pointer + (uint64_t)depth;
	const struct op_vm_position caller = {
		op_vm_stack_word(walk->vm, slot), slot + WORD,
		.frame_pointer = keeps_frame_pointer ? at.frame_pointer :
						       op_vm_stack_word(walk->vm, slot - WORD)
	};

	return propose(callers, at, caller);
}

static struct place *propose_record(const struct walk *walk, struct callers *callers,
				    struct op_vm_position at)
{
	uint64_t depth = at.frame_pointer + WORD - at.stack_pointer;

	if (depth < WORD || depth > LARGEST_STUB_FRAME)
		return NULL;
	return propose_depth(walk, callers, at, (int32_t)depth, false);
}

/*
 * While arguments are moved between two frames, the return address and the caller's stack pointer
 * are in registers for some of the time. The frame pointer is the caller's.
 */
static void propose_between_frames(const struct walk *walk, struct callers *callers,
				   struct op_vm_position at)
{
	const uint64_t returns[] = { op_vm_stack_word(walk->vm, at.stack_pointer),
				     sampled_register(walk, at, RAX),
				     sampled_register(walk, at, R13),
				     op_vm_stack_word(walk->vm, at.stack_pointer + WORD) };
	const uint64_t stack_pointers[] = { sampled_register(walk, at, R13),
					    sampled_register(walk, at, RBX),
					    sampled_register(walk, at, R11),
					    at.stack_pointer + WORD, at.stack_pointer };

	for (size_t i = 0; i < OP_COUNT_OF(returns); i++) {
		for (size_t k = 0;
		     k < OP_COUNT_OF(stack_pointers) && op_code_heap_at(walk->jvm, returns[i]);
		     k++) {
			struct place *caller = propose(
				callers, at,
				(struct op_vm_position){ returns[i], stack_pointers[k],
							 .frame_pointer = at.frame_pointer });

			if (caller)
				caller->has_java_callee = true;
		}
	}
}

static void mark_java_callee(const struct walk *walk, struct callers *callers,
			     const struct op_fact *fact, uint64_t name)
{
	for (size_t i = 0; i < callers->count; i++) {
		callers->items[i].has_java_callee = true;
		callers->items[i].late_callee = op_fact_is_late(&walk->vm->facts, fact) ? name : 0;
		callers->items[i].doubts_callee = op_fact_is_in_doubt(&walk->vm->facts, fact);
	}
}

/* The fact describes the frame that has just been added. */
static void note_doubt(struct walk *walk, const struct op_fact *fact)
{
	if (walk->vm->run.frames.count == 1)
		walk->doubts_first |= op_fact_is_in_doubt(&walk->vm->facts, fact);
}

/* Checks a late callee against the name that the caller's bytecode calls, which is 0 if unknown. */
static bool is_expected(struct walk *walk, const struct place *place, uint64_t wanted)
{
	bool holds = wanted ? wanted == place->late_callee : !place->doubts_callee;

	walk->doubts_first |= !holds && walk->vm->run.frames.count == 1;
	return holds;
}

/*
 * Returns 0 unless the frame is in a call. From JDK 22 on, the slot holds a number of words from
 * the frame pointer instead of an address.
 */
static uint64_t stack_pointer_at_call(const struct walk *walk, uint64_t frame_pointer)
{
	uint64_t stored = frame_slot(walk, frame_pointer, LAST_SP_SLOT);

	return (int64_t)stored < 0 ? frame_pointer + stored * WORD : stored;
}

/* NULL unless the frame pointer points at a complete frame. */
static struct op_java_method *interpreted_method(const struct walk *walk, struct op_vm_position at)
{
	uint64_t lowest = at.frame_pointer + (uint64_t)(BCP_SLOT * WORD);

	if (lowest - at.stack_pointer > LARGEST_FRAME || at.frame_pointer % WORD)
		return NULL;

	struct op_java_method *method =
		op_java_method_at(walk->jvm, frame_slot(walk, at.frame_pointer, METHOD_SLOT));
	uint64_t bcp = op_vm_stack_word(walk->vm, lowest);

	/* A native method has no bytecode. */
	if (!method || method->bytecode.start == method->bytecode.end)
		return method;
	return op_code_range_includes(method->bytecode, bcp) ? method : NULL;
}

static bool add_interpreted(struct walk *walk, const struct place *place,
			    struct op_java_method *method, struct callers *callers)
{
	struct op_vm_position at = place->at;
	uint64_t bcp = sampled_register(walk, at, R13);

	/* The frame has the bytecode pointer only as of its last call. */
	if (!op_code_range_includes(method->bytecode, bcp))
		bcp = frame_slot(walk, at.frame_pointer, BCP_SLOT);

	int32_t bci = (int32_t)(bcp - method->bytecode.start);

	if (place->late_callee &&
	    !is_expected(walk, place, op_java_callee_name(walk->jvm, method, bci)))
		return false;
	op_vm_add_frame(walk->vm, at);
	op_vm_add_name(walk->vm, op_java_method_frame(walk->jvm, method, bci));
	note_doubt(walk, &method->fact);
	propose(callers, at,
		(struct op_vm_position){ frame_slot(walk, at.frame_pointer, RETURN_SLOT),
					 frame_slot(walk, at.frame_pointer, SENDER_SP_SLOT),
					 .frame_pointer =
						 op_vm_stack_word(walk->vm, at.frame_pointer) });
	mark_java_callee(walk, callers, &method->fact, method->name);
	return true;
}

/* The interpreter is entering or leaving a method, whose frame is not complete. */
static void add_transition(struct walk *walk, struct op_vm_position at, struct callers *callers)
{
	uint64_t built = at.frame_pointer - at.stack_pointer;

	op_vm_add_frame(walk->vm, at);
	op_vm_add_name(walk->vm, op_vm_stub(walk->vm, "Interpreter"));
	if (built < (uint64_t)-BCP_SLOT * WORD) {
		const struct op_vm_position caller = {
			frame_slot(walk, at.frame_pointer, RETURN_SLOT),
			built ? frame_slot(walk, at.frame_pointer, SENDER_SP_SLOT) :
				sampled_register(walk, at, R13),
			.frame_pointer = op_vm_stack_word(walk->vm, at.frame_pointer)
		};

		if (propose(callers, at, caller))
			callers->items[0].has_java_callee = true;
	}
	propose_between_frames(walk, callers, at);
}

/*
 * Compiled code need not touch the frame pointer, so a sampled one may be stale. We know that it is
 * if it points to a frame that is in a call, and the stack pointer is far below that frame.
 */
static bool step_in_interpreter(struct walk *walk, const struct place *place,
				struct callers *callers)
{
	enum { MOST_ADAPTED_BYTES = 64 };
	struct op_vm_position at = place->at;
	struct op_java_method *method = interpreted_method(walk, at);
	uint64_t at_call = method ? stack_pointer_at_call(walk, at.frame_pointer) : 0;

	if (at.was_called)
		return method && (at_call || !place->has_java_callee) &&
		       add_interpreted(walk, place, method, callers);
	if (method && at_call <= at.stack_pointer + WORD)
		return add_interpreted(walk, place, method, callers);
	add_transition(walk, at, callers);

	/* A compiled callee has returned, and the stack pointer is about to be restored. */
	if (method && at_call <= at.stack_pointer + MOST_ADAPTED_BYTES)
		propose(callers, at, at);
	return true;
}

static void step_in_nmethod(const struct walk *walk, struct op_vm_position at,
			    const struct op_vm_site *site, struct callers *callers)
{
	const struct op_blob *blob = (const struct op_blob *)site->code;

	if (site->flags & OP_SITE_HAS_DEPTH)
		propose_depth(walk, callers, at, site->depth,
			      site->flags & OP_SITE_KEEPS_FRAME_POINTER);
	if (!(site->flags & OP_SITE_IS_SURE)) {
		if (blob->kind == OP_NATIVE_WRAPPER)
			propose_record(walk, callers, at);
		if (!at.was_called)
			propose_depth(walk, callers, at, 0, true);
	}
	mark_java_callee(walk, callers, &blob->code.fact, blob->method_name);
}

static void step_in_stub(const struct walk *walk, struct op_vm_position at,
			 const struct op_vm_site *site, struct callers *callers)
{
	const struct op_blob *blob = (const struct op_blob *)site->code;
	const struct op_code_range code = { blob->code.start, blob->code.end };

	if (site->flags & OP_SITE_MAY_CALL_JAVA) {
		uint64_t depth = at.frame_pointer + WORD - at.stack_pointer;

		if (depth < LARGEST_FRAME &&
		    propose_depth(walk, callers, at, (int32_t)depth, false))
			callers->items[0].may_be_native = true;
		return;
	}
	if ((site->flags & OP_SITE_HAS_DEPTH) &&
	    propose_depth(walk, callers, at, site->depth,
			  site->flags & OP_SITE_KEEPS_FRAME_POINTER))
		callers->items[0].may_be_native = true;
	if (!at.was_called && blob->kind == OP_ADAPTER) {
		propose_between_frames(walk, callers, at);
		return;
	}
	if (!at.was_called)
		propose_depth(walk, callers, at, 0, true);
	if (blob->frame_size >= 2 * WORD)
		propose_depth(walk, callers, at, (int32_t)blob->frame_size - WORD, false);

	struct place *caller = propose_record(walk, callers, at);

	if (caller)
		caller->may_be_native = op_code_range_includes(code, walk->jvm->call_stub_return);

	/* The barrier at a method's entry has a word between its record and its return address. */
	if (at.frame_pointer - at.stack_pointer < LARGEST_STUB_FRAME)
		propose(callers, at,
			(struct op_vm_position){
				frame_slot(walk, at.frame_pointer, RETURN_SLOT + 1),
				at.frame_pointer + 3 * WORD,
				.frame_pointer = op_vm_stack_word(walk->vm, at.frame_pointer) });

	/* A few stubs only push some registers. */
	for (int32_t depth = at.was_called ? 0 : WORD; depth <= MOST_PUSHED_BYTES; depth += WORD)
		propose_depth(walk, callers, at, depth, true);
}

/*
 * A virtual thread's outer frames may still be in the heap. Its last frame on the stack then
 * returns to a barrier stub, and beyond its arguments lies the frame of Continuation.enterSpecial.
 * Scan for that frame's return address.
 */
static void step_over_barrier(struct walk *walk, struct op_vm_position at, struct callers *callers)
{
	enum { MOST_WORDS = 300 };

	op_vm_add_frame(walk->vm, (struct op_vm_position){ 0 });
	for (uint64_t word = 1; word < MOST_WORDS; word++) {
		uint64_t pc = op_vm_stack_word(walk->vm, at.stack_pointer + word * WORD);
		struct place *caller =
			op_code_heap_at(walk->jvm, pc) ?
				propose_depth(walk, callers, at, (int32_t)(word * WORD), false) :
				NULL;

		if (caller)
			caller->has_java_callee = true;
	}
}

static bool step_in_blob(struct walk *walk, const struct place *place, struct callers *callers)
{
	struct op_hotspot *jvm = walk->jvm;
	struct op_vm_position at = place->at;
	const struct op_vm_site *site = op_hotspot_site(jvm, at.pc, at.was_called);
	const struct op_blob *blob = site ? (const struct op_blob *)site->code : NULL;

	/* The frame is waiting to be deoptimized, and has its own return address in a slot. */
	if (site && (site->flags & OP_SITE_IS_DEOPT_HANDLER)) {
		at.pc = op_vm_stack_word(walk->vm,
					 at.stack_pointer + (uint64_t)blob->original_pc_offset);
		site = op_hotspot_site(jvm, at.pc, true);
	}
	if (!site || site->code != &blob->code)
		return false;
	if (at.was_called && !(site->flags & OP_SITE_FOLLOWS_CALL)) {
		if (blob->kind == OP_CONTINUATION_STUBS)
			step_over_barrier(walk, at, callers);
		return blob->kind == OP_CONTINUATION_STUBS;
	}
	if ((place->has_java_callee && !(site->flags & OP_SITE_MAY_CALL_JAVA)) ||
	    (place->late_callee &&
	     !is_expected(walk, place, op_hotspot_callee_name(jvm, blob, at.pc))))
		return false;
	op_vm_add_frame(walk->vm, at);
	op_vm_add_names_of(walk->vm, site);
	note_doubt(walk, &blob->code.fact);
	if (op_is_nmethod(blob))
		step_in_nmethod(walk, at, site, callers);
	else
		step_in_stub(walk, at, site, callers);
	return true;
}

static enum op_vm_outcome step(struct walk *walk, const struct place *place,
			       struct callers *callers)
{
	struct op_vm_run *run = &walk->vm->run;

	callers->count = 0;
	run->state.ran_off_stack = false;
	if (!op_code_heap_at(walk->jvm, place->at.pc)) {
		run->caller = place->at;
		return place->may_be_native ? OP_VM_HAS_CALLER : OP_VM_FAILED;
	}
	if (run->frames.count == OP_MOST_VM_FRAMES)
		return OP_VM_BEYOND_COPY;
	if (--walk->steps_left < 0)
		return OP_VM_FAILED;

	bool holds = op_code_range_includes(walk->jvm->interpreter, place->at.pc) ?
			     step_in_interpreter(walk, place, callers) :
			     step_in_blob(walk, place, callers);

	if (holds && callers->count)
		return OP_VM_GOES_ON;
	return run->state.ran_off_stack ? OP_VM_BEYOND_COPY : OP_VM_FAILED;
}

static enum op_vm_outcome walk_from(struct walk *walk, struct place place);

/*
 * Tries each possible caller. A wrong guess soon points outside the stack copy, so a walk that
 * leaves the copy at once counts as a failure.
 */
static enum op_vm_outcome try_each(struct walk *walk, const struct callers *callers)
{
	enum { FEWEST_FRAMES = 3 };
	size_t known = walk->vm->run.frames.count;
	enum op_vm_outcome outcome = OP_VM_FAILED;

	walk->choices++;
	for (size_t i = 0; i < callers->count && walk->choices <= MOST_CHOICES; i++) {
		outcome = walk_from(walk, callers->items[i]);
		if (outcome == OP_VM_BEYOND_COPY &&
		    walk->vm->run.frames.count < known + FEWEST_FRAMES)
			outcome = OP_VM_FAILED;
		if (outcome != OP_VM_FAILED || walk->vm->memory.has_missed)
			break;
		op_vm_keep_frames(walk->vm, known);
	}
	walk->choices--;
	return outcome;
}

static enum op_vm_outcome walk_from(struct walk *walk, struct place place)
{
	struct callers callers;
	enum op_vm_outcome outcome;

	while ((outcome = step(walk, &place, &callers)) == OP_VM_GOES_ON && callers.count == 1)
		place = callers.items[0];
	return outcome == OP_VM_GOES_ON ? try_each(walk, &callers) : outcome;
}

static bool get_ready(struct op_hotspot *jvm)
{
	struct op_vm *vm = &jvm->vm;

	if (jvm->is_ready || !op_vm_may_read(&vm->memory))
		return jvm->is_ready;
	if (!jvm->layout.version &&
	    !op_hotspot_read_layout(&vm->memory, &vm->runtime, &jvm->layout))
		return false;
	jvm->is_ready = op_hotspot_read_code_cache(jvm);
	if (jvm->is_ready)
		jvm->unloading = op_class_unloading_begin(&vm->memory, &jvm->layout);
	return jvm->is_ready;
}

/* Without a stack there is no caller to check the name by. */
static void name_without_stack(struct walk *walk, struct op_vm_position at)
{
	bool is_interpreted = op_code_range_includes(walk->jvm->interpreter, at.pc);
	const struct op_vm_site *site =
		is_interpreted ? NULL : op_hotspot_site(walk->jvm, at.pc, at.was_called);
	const struct op_facts *facts = &walk->vm->facts;

	op_vm_add_frame(walk->vm, at);
	if (is_interpreted)
		op_vm_add_name(walk->vm, op_vm_stub(walk->vm, "Interpreter"));
	else if (site && !op_fact_is_in_doubt(facts, &site->code->fact))
		op_vm_add_names_of(walk->vm, site);
}

static enum op_vm_outcome walk_frames(struct op_vm *vm)
{
	struct walk walk = { (struct op_hotspot *)vm, vm, .steps_left = 2 * OP_MOST_VM_FRAMES };
	struct op_vm_position at = op_vm_first_position(vm);

	if (!get_ready(walk.jvm))
		return *vm->runtime.problem ? OP_VM_NOT_ITS_FRAME : OP_VM_FAILED;
	if (!op_code_heap_at(walk.jvm, at.pc))
		return OP_VM_NOT_ITS_FRAME;
	if (!vm->run.has_stack) {
		name_without_stack(&walk, at);
		return OP_VM_FAILED;
	}

	enum op_vm_outcome outcome = walk_from(&walk, (struct place){ .at = at });

	/* Any step may have been the wrong one, so keep only the innermost frame. */
	if (outcome == OP_VM_FAILED)
		op_vm_keep_frames(vm, walk.doubts_first ? 0 : 1);
	return outcome;
}

static void deinit(struct op_vm *vm)
{
	op_vector_deinit(&((struct op_hotspot *)vm)->stubs);
}

static const struct op_language stubs = { .name = "hotspot" };

static const struct op_vm_kind hotspot = {
	.size = sizeof(struct op_hotspot),
	.stubs = &stubs,
	.walk = walk_frames,
	.deinit = deinit,
};

const struct op_language op_java = {
	.name = "java",
	.title = "Java",
	.file_name = "jvm",
	.probe = op_hotspot_probe,
	.vm = &hotspot,
};
