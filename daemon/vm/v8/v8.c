/*
 * The walk over V8's frames, which all have frame pointers. Below its record, a frame has a marker
 * of its type, or else a context and a closure. The interpreter and the builtins are in V8's own
 * file, where they have symbols but no CFI.
 */
#include "daemon/vm/v8/v8.h"

#include "daemon/vm/v8/functions.h"
#include "daemon/vm/v8/sites.h"

enum { WORD = sizeof(uint64_t), LARGEST_FRAME = 1 << 20, LARGEST_MARKER = 128 };
enum { MOST_BUILTIN_SITES = 4096 };

#define BUILTIN_IS_BELIEVED_FOR (500 * OP_MILLISECOND)

/* By their DWARF numbers. */
enum { CLOSURE_REGISTER = 5, BYTECODE_OFFSET_REGISTER = 9, BYTECODE_REGISTER = 12 };

/* 0 if the frame has no such slot yet. */
static uint64_t frame_slot(struct op_v8 *v8, struct op_vm_position at, int64_t offset)
{
	uint64_t address = at.frame_pointer + (uint64_t)offset;

	return address >= at.stack_pointer ? op_vm_stack_word(&v8->vm, address) : 0;
}

/* 0 for the frame of a function. */
static uint64_t frame_type(struct op_v8 *v8, struct op_vm_position at)
{
	uint64_t marker = frame_slot(v8, at, V8_FRAME_MARKER);

	return marker < LARGEST_MARKER && marker % 2 == 0 ? marker / 2 : 0;
}

static struct op_js_frame_slots read_slots(struct op_v8 *v8, struct op_vm_position at)
{
	return (struct op_js_frame_slots){
		frame_slot(v8, at, V8_FRAME_CLOSURE),
		frame_slot(v8, at, V8_FRAME_BYTECODE),
		{ frame_slot(v8, at, V8_FRAME_BYTECODE_OFFSET),
		  frame_slot(v8, at, V8_FRAME_BYTECODE_OFFSET - WORD) },
	};
}

static void add_in_bytecode(struct op_v8 *v8, struct op_js_function *function, int32_t offset)
{
	bool is_known = function && !op_js_function_is_in_doubt(v8, function);

	op_vm_add_name(&v8->vm, is_known ? op_js_frame_in_bytecode(v8, function, offset) : NULL);
}

/* The frame has the offset as of its last call. A bytecode's handler has it in a register. */
static int32_t interpreted_offset(struct op_v8 *v8, struct op_vm_position at, uint64_t bytecode)
{
	enum { LARGEST_OFFSET = 1 << 24 };
	const struct op_user_registers *sampled = v8->vm.run.sampled;
	int64_t offset = op_v8_smi(frame_slot(v8, at, V8_FRAME_BYTECODE_OFFSET));

	if (sampled && v8->vm.run.frames.count == 1 &&
	    sampled->values[BYTECODE_REGISTER] == bytecode &&
	    sampled->values[BYTECODE_OFFSET_REGISTER] < LARGEST_OFFSET)
		offset = (int64_t)sampled->values[BYTECODE_OFFSET_REGISTER];

	/* It counts from the tagged pointer. */
	return (int32_t)OP_MAX(offset + 1 - (int64_t)op_v8_layout(v8)->bytecode_data, 0);
}

static void note_builtin_site(struct op_v8 *v8, uint64_t pc, bool is_interpreter)
{
	if (v8->builtin_sites.count < MOST_BUILTIN_SITES)
		*op_table_get(&v8->builtin_sites, &pc) =
			(struct op_v8_builtin_site){ pc, is_interpreter, v8->vm.run.time };
}

/*
 * The interpreter may have no symbols, so its addresses are recognized by what their frames hold.
 */
static void name_if_interpreted(struct op_v8 *v8, struct op_vm_position at)
{
	const struct op_js_frame_slots slots = read_slots(v8, at);
	const struct op_v8_builtin_site *site = op_table_find(&v8->builtin_sites, &at.pc);
	bool is_interpreter = site && site->is_interpreter;

	if (!op_v8_is_object(slots.bytecode) || !slots.feedback[0] ||
	    !op_v8_is_smi(slots.feedback[0]) ||
	    (site && !is_interpreter && v8->vm.run.time < site->noted_at + BUILTIN_IS_BELIEVED_FOR))
		return;

	struct op_js_function *function = op_js_function_of_frame(v8, &slots);

	if (function && !is_interpreter)
		note_builtin_site(v8, at.pc, true);

	/* The closure and the word for the bytecode may both be other objects by now. */
	if (!function && !is_interpreter && op_js_is_builtin(v8, slots.closure) &&
	    op_v8_type(v8, slots.bytecode) != op_v8_layout(v8)->bytecode_type)
		note_builtin_site(v8, at.pc, false);
	else
		add_in_bytecode(v8, function, interpreted_offset(v8, at, slots.bytecode));
}

/* Until a function has built its frame, its closure is in a register. */
static uint64_t find_closure(struct op_v8 *v8, struct op_vm_position at, bool has_frame)
{
	const struct op_user_registers *sampled = v8->vm.run.sampled;

	if (has_frame)
		return frame_slot(v8, at, V8_FRAME_CLOSURE);
	return sampled && v8->vm.run.frames.count == 1 ? sampled->values[CLOSURE_REGISTER] : 0;
}

/*
 * Code that was first read after the sample may have replaced the code that was sampled. A return
 * address is exempt, since it has been checked to follow a call.
 */
static bool is_in_doubt(struct op_v8 *v8, struct op_vm_position at, const struct op_v8_code *code,
			uint64_t closure)
{
	return !at.was_called && op_fact_is_in_doubt(&v8->vm.facts, &code->code.fact) &&
	       (!code->shared ||
		op_v8_field(v8, closure, op_v8_layout(v8)->closure_shared) != code->shared);
}

static bool has_own_frame(struct op_v8 *v8, struct op_vm_position at, const struct op_vm_site *site)
{
	const struct op_v8_code *code = (const struct op_v8_code *)site->code;

	if (site->flags == OP_AWAITS_FRAME)
		return frame_slot(v8, at, V8_FRAME_BYTECODE) == code->bytecode;
	return v8->vm.run.has_stack && !site->flags;
}

/*
 * Prefer the bytecode pointer in the frame. The code object's was read at another time, and may
 * have moved.
 */
static void name_baseline(struct op_v8 *v8, struct op_vm_position at, const struct op_vm_site *site)
{
	const struct op_v8_code *code = (const struct op_v8_code *)site->code;
	struct op_js_frame_slots slots = { find_closure(v8, at, false),
					   .bytecode = code->bytecode };

	if (has_own_frame(v8, at, site))
		slots = read_slots(v8, at);
	else if (is_in_doubt(v8, at, code, 0))
		slots.bytecode = 0;
	add_in_bytecode(v8, op_js_function_of_frame(v8, &slots),
			slots.bytecode == code->bytecode ? site->position : -1);
}

static void name_site(struct op_v8 *v8, struct op_vm_position at, const struct op_vm_site *site)
{
	const struct op_v8_code *code = (const struct op_v8_code *)site->code;
	struct op_vm *vm = &v8->vm;
	bool has_frame = has_own_frame(v8, at, site);
	size_t known = vm->run.names.count;

	switch (code->kind) {
	case OP_V8_OPTIMIZED:
		if (is_in_doubt(v8, at, code, find_closure(v8, at, has_frame)))
			op_vm_add_name(vm, NULL);
		else
			op_vm_add_names_of(vm, site);
		break;
	case OP_V8_BASELINE:
		name_baseline(v8, at, site);
		break;
	case OP_V8_REGEXP:
		op_vm_add_name(vm, op_vm_stub(vm, "RegExp"));
		break;
	case OP_V8_STUB:
		/*
		 * With --interpreted-frames-native-stack, each function has a copy of the
		 * interpreter.
		 */
		if (has_frame && !frame_type(v8, at))
			name_if_interpreted(v8, at);
		if (vm->run.names.count == known)
			op_vm_add_name(vm, op_vm_stub(vm, "stub"));
		break;
	case OP_V8_FOREIGN:
		op_vm_add_name(vm, frame_type(v8, at) ? op_vm_stub(vm, "stub") : NULL);
		break;
	}
}

static struct op_vm_position caller_by_record(struct op_v8 *v8, struct op_vm_position at)
{
	if (at.frame_pointer - at.stack_pointer > LARGEST_FRAME)
		return (struct op_vm_position){ 0 };
	return (struct op_vm_position){ op_vm_stack_word(&v8->vm, at.frame_pointer + WORD),
					at.frame_pointer + 2 * WORD,
					op_vm_stack_word(&v8->vm, at.frame_pointer),
					.was_called = true };
}

static struct op_vm_position caller_of_site(struct op_v8 *v8, struct op_vm_position at,
					    const struct op_vm_site *site)
{
	const struct op_user_registers *sampled = v8->vm.run.sampled;
	uint64_t slot = at.stack_pointer + (uint64_t)site->depth;

	if (has_own_frame(v8, at, site))
		return caller_by_record(v8, at);
	if (site->flags != OP_RETURN_IS_IN_REGISTER)
		return (struct op_vm_position){ op_vm_stack_word(&v8->vm, slot), slot + WORD,
						at.frame_pointer, true };
	return (struct op_vm_position){ sampled ? sampled->values[site->depth] : 0,
					at.stack_pointer, at.frame_pointer, true };
}

/* Adds the frame and moves on to its caller. Returns false if the caller may be C++ code. */
static bool step(struct op_v8 *v8, struct op_vm_position *at)
{
	const struct op_v8_layout *layout = op_v8_layout(v8);
	struct op_vm *vm = &v8->vm;
	const struct op_vm_position here = *at;
	uint64_t type = frame_type(v8, here);

	op_vm_add_frame(vm, here);
	*at = caller_by_record(v8, here);
	if (op_vm_is_in_file(vm, here.pc)) {
		if (!type)
			name_if_interpreted(v8, here);
		return type != layout->entry_frame && type != layout->construct_entry_frame;
	}

	/* WebAssembly is not in the heap, so a search for its object would be in vain. */
	if (type == layout->wasm_frame) {
		op_vm_add_name(vm, op_vm_label(vm, vm->runtime.language, "WebAssembly"));
		return true;
	}

	const struct op_v8_closures closures = { find_closure(v8, here, true),
						 find_closure(v8, here, false) };
	const struct op_vm_site *site = op_v8_site(v8, here, closures);

	if (!site) {
		op_vm_add_name(vm, type ? op_vm_stub(vm, "stub") : NULL);
		return !type;
	}
	name_site(v8, here, site);
	*at = caller_of_site(v8, here, site);
	return ((const struct op_v8_code *)site->code)->kind <= OP_V8_BASELINE;
}

/* Code without CFI in V8's file need not be a builtin, so check for a V8 frame. */
static bool looks_like_frame(struct op_v8 *v8, struct op_vm_position at)
{
	if (at.frame_pointer - at.stack_pointer > LARGEST_FRAME)
		return false;
	return frame_type(v8, at) || (op_v8_is_object(frame_slot(v8, at, V8_FRAME_MARKER)) &&
				      op_v8_is_object(frame_slot(v8, at, V8_FRAME_CLOSURE)));
}

static enum op_vm_outcome walk_frames(struct op_vm *vm)
{
	struct op_v8 *v8 = (struct op_v8 *)vm;
	struct op_vm_run *run = &vm->run;
	struct op_vm_position at = op_vm_first_position(vm);
	bool goes_on = true;

	if (op_vm_is_in_file(vm, at.pc) && !looks_like_frame(v8, at))
		return OP_VM_NOT_ITS_FRAME;
	while (goes_on && run->frames.count < OP_MOST_VM_FRAMES) {
		goes_on = step(v8, &at);
		if (!at.pc || !run->has_stack)
			return run->state.ran_off_stack ? OP_VM_BEYOND_COPY : OP_VM_FAILED;
	}
	run->caller = at;
	return goes_on ? OP_VM_BEYOND_COPY : OP_VM_HAS_CALLER;
}

static void deinit(struct op_vm *vm)
{
	struct op_v8 *v8 = (struct op_v8 *)vm;

	op_table_deinit(&v8->builtin_sites);
	op_buffer_deinit(&v8->bytecode_sizes);
}

static const struct op_language stubs = { .name = "v8" };

static const struct op_vm_kind kind = {
	.size = sizeof(struct op_v8),
	.stubs = &stubs,
	.has_frames_in_file = true,
	.walk = walk_frames,
	.deinit = deinit,
};

const struct op_language op_javascript = {
	.name = "javascript",
	.title = "JavaScript",
	.file_name = "node",
	.probe = op_v8_probe,
	.vm = &kind,
};
