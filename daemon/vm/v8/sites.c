#include "daemon/vm/v8/sites.h"

#include "daemon/vm/outlook.h"
#include "daemon/vm/v8/functions.h"
#include "libutil/units.h"

#define LONGEST_SEARCH (512 * OP_KIB)
#define LARGEST_BYTECODE OP_MIB

enum { WORD = sizeof(uint64_t), CODE_ALIGNMENT = 32, BLOCK_SIZE = 2048, DEEPEST_INLINING = 64 };

/*
 * V8 has no index from an instruction to its code object, so scan backwards for the object's map.
 */
static uint64_t find_stream(struct op_v8 *v8, uint64_t address)
{
	const struct op_v8_layout *layout = op_v8_layout(v8);
	uint64_t at = address - address % CODE_ALIGNMENT - layout->stream_instructions;
	uint64_t block[BLOCK_SIZE / WORD];
	uint64_t block_start = UINT64_MAX;

	for (; address - at < LONGEST_SEARCH && at % WORD == 0; at -= CODE_ALIGNMENT) {
		if (at - at % BLOCK_SIZE != block_start) {
			block_start = at - at % BLOCK_SIZE;
			if (!op_vm_read(&v8->vm.memory, block_start, block, sizeof(block)))
				break;
		}
		if (op_v8_type_in_map(v8, block[at % BLOCK_SIZE / WORD]) == layout->stream_type)
			return at + 1;
	}
	return 0;
}

/* Later versions of V8 put a wrapper around the SharedFunctionInfo. */
static uint64_t find_outermost_shared(struct op_v8 *v8, uint64_t data)
{
	uint64_t shared = op_v8_item(v8, data, op_v8_layout(v8)->shared_index);

	return op_v8_type(v8, shared) == op_v8_layout(v8)->shared_type ?
		       shared :
		       op_v8_field(v8, shared, WORD);
}

/* The bytecode's content is needed only for line numbers, so a failure to read it is ignored. */
static void read_bytecode(struct op_v8 *v8, struct op_v8_code *code)
{
	enum { LARGEST_TABLE = V8_OPERAND_SCALES * 256 };
	const struct op_v8_layout *layout = op_v8_layout(v8);
	const struct op_memory_span sizes = { v8->vm.runtime.bias + layout->bytecode_sizes,
					      V8_OPERAND_SCALES * layout->bytecode_count };

	code->bytecode = op_v8_bytecode_behind(v8, code->data);

	const struct op_memory_span content = {
		op_v8_field_address(code->bytecode, layout->bytecode_data),
		(uint32_t)op_v8_smi(op_v8_field(v8, code->bytecode, V8_ARRAY_LENGTH))
	};

	if (!v8->bytecode_sizes.count)
		op_vm_read_span(&v8->vm.memory, sizes, LARGEST_TABLE, &v8->bytecode_sizes);
	op_vm_read_span(&v8->vm.memory, content, LARGEST_BYTECODE, &code->bytecode_bytes);
}

static bool read_code(struct op_v8 *v8, uint64_t stream, struct op_v8_code *code)
{
	enum { KIND_MASK = 15 };
	const struct op_v8_layout *layout = op_v8_layout(v8);
	struct op_facts *facts = &v8->vm.facts;
	struct op_fact *fact = &code->code.fact;
	uint64_t start = op_v8_field_address(stream, layout->stream_instructions);

	op_fact_witness(facts, fact, op_v8_field_address(stream, 0), WORD);

	uint64_t second =
		op_fact_witness(facts, fact, op_v8_field_address(stream, V8_STREAM_CODE), WORD);
	uint64_t object = layout->stream_type == layout->code_type ? stream : second;
	uint64_t fields = op_v8_field_address(object, 0);
	uint64_t kind = op_vm_number(facts->memory, fields + layout->code_flags, 1) & KIND_MASK;

	code->data = op_fact_witness(facts, fact, fields + layout->code_data, WORD);

	uint64_t positions = op_fact_witness(facts, fact, fields + layout->code_positions, WORD);
	uint64_t size = (uint32_t)op_vm_int(facts->memory, fields + layout->code_size);

	if (op_v8_type(v8, object) != layout->code_type ||
	    !op_vm_code_read(facts, &code->code, start, start + size))
		return false;
	if (kind < layout->baseline_kind) {
		code->kind = kind == layout->regexp_kind ? OP_V8_REGEXP : OP_V8_STUB;
		return true;
	}
	code->kind = kind == layout->baseline_kind ? OP_V8_BASELINE : OP_V8_OPTIMIZED;
	if (code->kind == OP_V8_BASELINE)
		read_bytecode(v8, code);
	else
		code->shared = find_outermost_shared(v8, code->data);

	/*
	 * New code at this address may match all other witnesses. So add the optimization id, which
	 * is the item before the SharedFunctionInfo.
	 */
	if (code->shared)
		op_fact_witness(
			facts, fact,
			op_v8_field_address(code->data,
					    V8_ARRAY_ITEMS + (layout->shared_index - 1) * WORD),
			WORD);

	bool is_read =
		!op_v8_is_object(positions) || op_v8_read_bytes(v8, positions, &code->positions);

	op_fact_grow(facts, fact, code->positions.count + code->bytecode_bytes.count);
	return is_read;
}

/* Code that is not in a V8 object is cached too, so that the scan is not repeated. */
static bool read_foreign_code(struct op_v8 *v8, uint64_t address, struct op_v8_code *code)
{
	enum { SIZE = 256 };
	uint64_t start = address - address % SIZE;

	code->kind = OP_V8_FOREIGN;
	op_fact_witness(&v8->vm.facts, &code->code.fact, address - address % WORD, WORD);
	return op_vm_code_read(&v8->vm.facts, &code->code, start, start + SIZE);
}

static void deinit_code(struct op_fact *fact)
{
	struct op_v8_code *code = (struct op_v8_code *)fact;

	op_vm_code_deinit(&code->code);
	op_buffer_deinit(&code->positions);
	op_buffer_deinit(&code->bytecode_bytes);
	op_table_deinit(&code->named);
}

static struct op_v8_code *code_at(struct op_v8 *v8, uint64_t address)
{
	struct op_v8_code *code = (struct op_v8_code *)op_code_map_find(&v8->vm.code, address);
	uint64_t stream = code ? 0 : find_stream(v8, address);

	if (code)
		return code;
	code = op_fact_create(&v8->vm.facts, sizeof(*code), deinit_code);
	if (!code)
		return NULL;
	if (stream ? !read_code(v8, stream, code) || address >= code->code.end :
		     !read_foreign_code(v8, address, code)) {
		op_fact_retire(&v8->vm.facts, &code->code.fact);
		return NULL;
	}
	op_code_map_add(&v8->vm.code, &code->code);
	return code;
}

static struct op_cursor positions_of(const struct op_v8_code *code)
{
	return op_buffer_cursor(&code->positions);
}

/*
 * Code that never deoptimizes does not record its function, so use the closure. Its address may
 * have been reused, so check that its function starts at the code's first position.
 */
static struct op_js_function *find_outermost(struct op_v8 *v8, const struct op_v8_code *code,
					     uint64_t closure)
{
	const struct op_v8_layout *layout = op_v8_layout(v8);

	if (code->shared)
		return op_js_function_at(v8, find_outermost_shared(v8, code->data));

	struct op_js_function *function =
		op_js_function_at(v8, op_v8_field(v8, closure, layout->closure_shared));
	int32_t start = op_v8_find_position(layout, positions_of(code), 0).offset;

	return function && op_js_function_start(function) == start ? function : NULL;
}

/* An InliningPosition has the place of the call, and the function's index among the literals. */
static bool name_inlined(struct op_v8 *v8, struct op_v8_code *code, struct op_v8_position position,
			 uint64_t closure, struct op_vm_names *names)
{
	enum { INLINING_SIZE = 16 };
	const struct op_v8_layout *layout = op_v8_layout(v8);

	while (names->count < DEEPEST_INLINING) {
		struct {
			uint64_t call;
			int32_t literal;
		} inlining = { .literal = -1 };

		if (position.inlining >= 0 &&
		    !op_vm_read(
			    &v8->vm.memory,
			    op_v8_field_address(op_v8_item(v8, code->data, layout->inlinings_index),
						V8_ARRAY_ITEMS) +
				    (uint64_t)position.inlining * INLINING_SIZE,
			    &inlining, sizeof(inlining)))
			return false;

		struct op_js_function *function =
			inlining.literal < 0 ?
				find_outermost(v8, code, closure) :
				op_js_function_at(v8, op_v8_item(v8,
								 op_v8_item(v8, code->data,
									    layout->literals_index),
								 (uint64_t)inlining.literal));
		struct op_script_frame *frame =
			function && !op_js_function_is_in_doubt(v8, function) ?
				op_js_frame_in_script(v8, function, position.offset) :
				NULL;

		if (!frame)
			return false;
		op_vector_push(names, frame);
		code->code.fact.is_provisional |= position.offset >= 0 && !frame->line;
		if (position.inlining < 0)
			return true;
		position = op_v8_unpack_position(inlining.call);
	}
	return false;
}

/* Many instructions have the same position. */
static bool name_optimized(struct op_v8 *v8, struct op_v8_code *code, uint64_t offset,
			   uint64_t closure, struct op_vm_names *names)
{
	const struct op_v8_position position =
		op_v8_find_position(op_v8_layout(v8), positions_of(code), (int64_t)offset);
	const struct op_v8_named_position *known = op_table_find(&code->named, &position);

	for (size_t i = 0; known && i < known->name_count; i++)
		op_vector_push(names, code->code.names.items[known->first_name + i]);
	if (known)
		return true;
	if (!op_vm_may_read(&v8->vm.memory) || !name_inlined(v8, code, position, closure, names))
		return false;

	/* The caller is about to append these names to the code's list. */
	*op_table_get(&code->named, &position) =
		(struct op_v8_named_position){ position, (uint32_t)code->code.names.count,
					       (uint32_t)names->count };
	return true;
}

static int32_t find_bytecode_offset(const struct op_v8 *v8, const struct op_v8_code *code,
				    uint64_t offset)
{
	return op_v8_find_bytecode(positions_of(code), offset,
				   op_buffer_cursor(&code->bytecode_bytes),
				   op_buffer_cursor(&v8->bytecode_sizes));
}

static bool is_call(const void *context, uint64_t address,
		    const struct op_decoded_instruction *instruction)
{
	(void)context;
	(void)address;
	return op_is_call(instruction);
}

/* Baseline code calls a builtin to build its frame. */
static uint64_t end_of_first_call(struct op_text *text, uint64_t address)
{
	enum { MOST_INSTRUCTIONS = 32 };
	struct op_decoded_instruction instruction;

	for (int count = 0;
	     count < MOST_INSTRUCTIONS && op_text_decode(text, address, &instruction); count++) {
		address = instruction.next;
		if (op_is_call(&instruction))
			return address;
	}
	return 0;
}

/* The register that the next instruction or the one after pushes just before a return, or -1. */
static int32_t find_pushed_return(struct op_text *text, uint64_t pc)
{
	struct op_decoded_instruction push;
	struct op_decoded_instruction after;

	for (int count = 0; count < 2 && op_text_decode(text, pc, &push); count++, pc = push.next) {
		for (size_t i = 0; i < push.effect_count; i++) {
			if (push.effects[i].kind == OP_EFFECT_STORE &&
			    push.effects[i].operand < OP_UNWIND_REGISTERS &&
			    op_text_decode(text, push.next, &after) && after.flow == OP_FLOW_RETURN)
				return push.effects[i].operand;
		}
	}
	return -1;
}

/* Returns the address of "push %rbp; mov %rsp,%rbp", or 0. Only a few checks come before that. */
static uint64_t find_prologue(const struct op_vm_code *code)
{
	enum { LONGEST_CHECKS = 128 };
	static const uint8_t prologue[] = { 0x55, 0x48, 0x89, 0xe5 };
	const uint8_t *found = memmem(code->bytes.items, OP_MIN(code->bytes.count, LONGEST_CHECKS),
				      prologue, sizeof(prologue));

	return found ? code->start + (uint64_t)(found - code->bytes.items) : 0;
}

/*
 * To drop a varying number of arguments, an epilogue pops its return address and pushes it again.
 */
static void measure(const struct op_v8_code *code, uint64_t pc, struct op_vm_site *site)
{
	struct op_text text = op_vm_code_text(&code->code);
	uint64_t prologue = find_prologue(&code->code);

	if (code->kind == OP_V8_BASELINE ? pc < end_of_first_call(&text, code->code.start) :
					   pc <= prologue + 1) {
		site->flags = OP_RETURN_IS_ON_STACK;
		site->depth = pc == prologue + 1 ? WORD : 0;
		return;
	}

	struct op_outlook outlook = op_look_ahead(&text, pc, is_call, NULL);
	bool is_gone = outlook.end == OP_FRAME_IS_GONE;

	if (outlook.sets_frame_pointer || code->kind == OP_V8_BASELINE ||
	    (!is_gone && outlook.end != OP_LOSES_STACK_POINTER))
		return;
	if (outlook.rise == (is_gone ? 0 : WORD)) {
		site->flags = OP_RETURN_IS_ON_STACK;
	} else if (find_pushed_return(&text, pc) >= 0) {
		site->flags = OP_RETURN_IS_IN_REGISTER;
		site->depth = find_pushed_return(&text, pc);
	}
}

/*
 * A frame that is to be deoptimized returns to one of a row of calls, each with its own position.
 */
static bool is_deoptimization_exit(const struct op_v8_code *code, uint64_t pc)
{
	static const uint8_t calls_builtin[] = { 0x41, 0xff, 0x55 };
	struct op_text text = op_vm_code_text(&code->code);
	struct op_cursor bytes = op_text_at(&text, pc);

	return bytes.left > sizeof(calls_builtin) &&
	       memcmp(bytes.at, calls_builtin, sizeof(calls_builtin)) == 0;
}

/* Later versions fill code with traps once it is to be deoptimized, while it still has frames. */
static bool is_erased(struct op_text *text, uint64_t address)
{
	struct op_decoded_instruction instruction;

	return op_text_decode(text, address, &instruction) && instruction.flow == OP_FLOW_TRAP;
}

static bool describe(struct op_v8 *v8, struct op_vm_position at, struct op_v8_closures closures,
		     struct op_vm_site *site, struct op_vm_names *names)
{
	struct op_v8_code *code = (struct op_v8_code *)site->code;
	struct op_text text = op_vm_code_text(&code->code);
	bool is_after_call = at.was_called && !is_deoptimization_exit(code, at.pc);
	uint64_t offset = at.pc - code->code.start - is_after_call;

	if (code->kind == OP_V8_FOREIGN)
		return true;
	if (!op_vm_may_scan(&v8->vm.memory, code->positions.count + code->bytecode_bytes.count))
		return false;
	if (is_after_call && !op_follows_call(&text, at.pc) && !is_erased(&text, at.pc - 1))
		return false;
	if (!at.was_called)
		measure(code, at.pc, site);
	if (code->kind != OP_V8_BASELINE)
		return code->kind != OP_V8_OPTIMIZED ||
		       name_optimized(v8, code, offset,
				      site->flags ? closures.in_register : closures.in_frame,
				      names);
	if (at.was_called && at.pc == end_of_first_call(&text, code->code.start))
		site->flags = OP_AWAITS_FRAME;
	site->position = find_bytecode_offset(v8, code, at.pc - code->code.start - at.was_called);
	return true;
}

const struct op_vm_site *op_v8_site(struct op_v8 *v8, struct op_vm_position at,
				    struct op_v8_closures closures)
{
	const struct op_vm_site *known = op_code_map_site(&v8->vm.code, at.pc, at.was_called);

	if (known || !op_facts_have_room(&v8->vm.facts))
		return known;

	struct op_vm_site site = { .code = (struct op_vm_code *)code_at(v8,
									at.pc - at.was_called) };
	auto_vector struct op_vm_names names = { 0 };

	if (!site.code || !describe(v8, at, closures, &site, &names))
		return NULL;
	return op_code_map_add_site(&v8->vm.code, at.pc, at.was_called, site, &names);
}
