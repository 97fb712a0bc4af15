#include "daemon/vm/v8/functions.h"

#include "daemon/vm/v8/positions.h"
#include "libutil/units.h"

#define LONGEST_SOURCE (64 * OP_MIB)

enum { SCRIPT_FACT = OP_FIRST_KIND_OF_FACT, FUNCTION_FACT, OWNER_FACT };
enum { WORD = sizeof(uint64_t), MOST_LINES = 2 * 1024 * 1024, FRAME_SIZE = 128 };

struct line {
	uint32_t start;
};

struct script {
	struct op_fact fact;
	char *name;
	int32_t line_offset;
	OP_VECTOR(struct line) lines; /* empty if its source cannot be read */

	/* While the source is being read. */
	uint32_t length;
	bool ends_in_return;
};

struct frame_at_offset {
	uint64_t key;
	struct op_script_frame *frame;
};

struct op_js_function {
	struct op_fact fact;
	uint64_t shared;
	uint64_t script;
	uint64_t script_seen_at;
	int32_t start; /* in the script */
	struct op_script_function *function;
	struct op_buffer positions; /* of its bytecode; it is read when it is first needed */
	OP_TABLE(struct frame_at_offset) frames; /* by that offset */
};

/* The function that a bytecode array belongs to. */
struct owner {
	struct op_fact fact;
	uint64_t shared;
};

static void note_lines(void *context, struct op_cursor units, size_t width)
{
	enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR };
	struct script *script = context;

	for (size_t at = 0; at + width <= units.left; at += width) {
		unsigned unit = units.at[at] | (width == 2 ? units.at[at + 1] << 8 : 0);

		script->length++;
		if (unit == '\n' && script->ends_in_return)
			script->lines.items[script->lines.count - 1].start = script->length;
		else if ((unit == '\n' || unit == '\r' || unit == LINE_SEPARATOR ||
			  unit == PARAGRAPH_SEPARATOR) &&
			 script->lines.count < MOST_LINES)
			op_vector_push(&script->lines, (struct line){ script->length });
		script->ends_in_return = unit == '\r';
	}
}

/* The name of an ES module is a URL. */
static char *path_of(char *name)
{
	char *path = (char *)op_after_prefix(name, "file://");
	char *to = path;

	for (const char *from = path; from && *from; to++) {
		unsigned byte = 0;
		int length = 0;

		if (sscanf(from, "%%%2x%n", &byte, &length) != 1 || length != 3 || !byte)
			length = 0;
		*to = length ? (char)byte : *from;
		from += length ?: 1;
	}
	if (to)
		*to = '\0';
	return op_strdup(path ?: name);
}

static void deinit_script(struct op_fact *fact)
{
	struct script *script = (struct script *)fact;

	free(script->name);
	op_vector_deinit(&script->lines);
}

/* V8 works out a script's lines only when it needs them, so they are counted here. */
static struct script *script_at(struct op_v8 *v8, uint64_t address, uint64_t since)
{
	const struct op_fact_key key = { SCRIPT_FACT, .address = address };
	struct op_facts *facts = &v8->vm.facts;
	struct script *script = op_facts_find_since(facts, key, since);
	auto_buffer struct op_buffer name = { 0 };

	if (script || op_v8_type(v8, address) != op_v8_layout(v8)->script_type)
		return script;

	uint64_t name_object = op_v8_field(v8, address, V8_SCRIPT_NAME);

	/* An object that has just moved has no type. */
	if (op_v8_is_string(v8, name_object) ? !op_v8_append_string(v8, name_object, &name) :
					       op_v8_type(v8, name_object) == OP_V8_NO_TYPE)
		return NULL;
	script = op_fact_create(facts, sizeof(*script), deinit_script);
	if (!script)
		return NULL;
	if (op_table_find(&facts->by_key, &key))
		facts->reused_at[OP_IN_METADATA] = script->fact.seen_at;
	script->fact.home = OP_IN_MOVING_HEAP;
	op_fact_witness(facts, &script->fact, op_v8_field_address(address, V8_SCRIPT_ID), WORD);
	script->name = path_of(op_buffer_text(&name));
	script->line_offset = op_v8_smi(op_v8_field(v8, address, V8_SCRIPT_LINE_OFFSET));
	op_vector_push(&script->lines, (struct line){ 0 });
	script->fact.is_provisional = !op_v8_read_string(
		v8, op_v8_field(v8, address, V8_SCRIPT_SOURCE), LONGEST_SOURCE, note_lines, script);
	if (script->fact.is_provisional)
		op_vector_deinit(&script->lines);
	op_fact_grow(facts, &script->fact,
		     name.count + script->lines.capacity * sizeof(*script->lines.items));
	op_facts_add(facts, key, &script->fact);
	return script;
}

static uint32_t line_at(const struct script *script, int32_t offset)
{
	size_t count = op_vector_count_up_to(&script->lines, start, (uint32_t)offset);

	if (offset < 0 || (uint32_t)offset > script->length || !count || count == MOST_LINES)
		return 0;
	return (uint32_t)OP_MAX((int64_t)count + script->line_offset, 0);
}

struct description {
	struct op_buffer name;
	int32_t start;
};

/*
 * A function's ScopeInfo has, after its variables, the function's name, that name's slot, and a
 * name inferred from the context. Other scopes have none of these. Up to V8 12, the position comes
 * next.
 */
static bool read_scope(struct op_v8 *v8, uint64_t scope, struct description *description)
{
	enum { MOST_LISTED_NAMES = 74, EARLY_POSITION = 32, FIRST_VARIABLE_UP_TO_12 = 3 };
	uint64_t first = op_v8_layout(v8)->scope_first_variable;
	uint64_t count = (uint32_t)op_v8_smi(op_v8_field(v8, scope, V8_SCOPE_LOCAL_COUNT));
	uint64_t at = (1 + first + count + (count > MOST_LISTED_NAMES ? 1 : count)) * WORD;
	uint64_t name = op_v8_field(v8, scope, at);
	uint64_t inferred = op_v8_field(v8, scope, at + 2 * WORD);
	bool has_name = op_v8_is_string(v8, name);

	/* A module's scope has one more word before its variables. */
	if (!op_v8_is_smi(op_v8_field(v8, scope, at + WORD)) || (name && !has_name) ||
	    (!has_name && !op_v8_is_string(v8, inferred)))
		return !name || op_v8_is_smi(name) || op_v8_type(v8, name) != OP_V8_NO_TYPE;

	uint64_t position = first == FIRST_VARIABLE_UP_TO_12 ? at + 3 * WORD : EARLY_POSITION;

	description->start = op_v8_smi(op_v8_field(v8, scope, position));
	if (has_name && !op_v8_append_string(v8, name, &description->name))
		return false;
	if (!description->name.count && op_v8_is_string(v8, inferred))
		return op_v8_append_string(v8, inferred, &description->name);
	return true;
}

static bool describe(struct op_v8 *v8, uint64_t shared, struct description *description)
{
	uint64_t name = op_v8_field(v8, shared, op_v8_layout(v8)->shared_name);

	if (op_v8_type(v8, name) == op_v8_layout(v8)->scope_type)
		return read_scope(v8, name, description);
	return !name || op_v8_append_string(v8, name, &description->name);
}

/* Up to V8 11, a function that a debugger has looked at has a DebugInfo in between. */
static uint64_t find_script(struct op_v8 *v8, uint64_t holder)
{
	enum { DEBUG_INFO_SCRIPT = 24 };

	return op_v8_type(v8, holder) == op_v8_layout(v8)->script_type ?
		       holder :
		       op_v8_field(v8, holder, DEBUG_INFO_SCRIPT);
}

/* The witnesses identify a function by its script's id and its own number in that script. */
static bool read_function(struct op_v8 *v8, struct op_js_function *function)
{
	const struct op_v8_layout *layout = op_v8_layout(v8);
	struct op_facts *facts = &v8->vm.facts;
	struct op_fact *fact = &function->fact;
	uint64_t start = op_v8_field_address(function->shared, 0);
	struct description description = { 0 };

	function->script =
		find_script(v8, op_fact_witness(facts, fact, start + layout->shared_script, WORD));
	op_fact_witness(facts, fact, start + layout->shared_flags + sizeof(int32_t),
			sizeof(int32_t));
	op_fact_witness(facts, fact, op_v8_field_address(function->script, V8_SCRIPT_ID), WORD);

	const struct script *script = script_at(v8, function->script, facts->sample_time);

	if (script && describe(v8, function->shared, &description)) {
		function->start = description.start;
		function->script_seen_at = script->fact.seen_at;
		function->function = op_script_function_create(
			v8->vm.runtime.language,
			description.name.count ? op_buffer_text(&description.name) : "(anonymous)",
			script->name, line_at(script, description.start));
		op_fact_grow(facts, fact,
			     sizeof(*function->function) + description.name.count +
				     strlen(script->name));
	}
	op_buffer_deinit(&description.name);
	return function->function;
}

static void deinit_function(struct op_fact *fact)
{
	struct op_js_function *function = (struct op_js_function *)fact;

	op_script_function_release(function->function);
	op_buffer_deinit(&function->positions);
	op_table_deinit(&function->frames);
}

static struct op_fact_key key_of_function(uint64_t shared)
{
	return (struct op_fact_key){ FUNCTION_FACT, .address = shared };
}

struct op_js_function *op_js_function_at(struct op_v8 *v8, uint64_t shared)
{
	struct op_facts *facts = &v8->vm.facts;
	struct op_js_function *function =
		op_facts_find_since(facts, key_of_function(shared), facts->sample_time);

	if (function || op_v8_type(v8, shared) != op_v8_layout(v8)->shared_type)
		return function;
	function = op_fact_create(facts, sizeof(*function), deinit_function);
	if (!function)
		return NULL;
	function->fact.home = OP_IN_MOVING_HEAP;
	function->shared = shared;
	if (!read_function(v8, function)) {
		op_fact_retire(facts, &function->fact);
		return NULL;
	}
	op_facts_add(facts, key_of_function(shared), &function->fact);
	return function;
}

/* Scripts without a file, as from eval, are the ones that are often freed and replaced. */
bool op_js_function_is_in_doubt(const struct op_v8 *v8, const struct op_js_function *function)
{
	const struct op_facts *facts = &v8->vm.facts;

	return function->script_seen_at > facts->sample_time &&
	       (!*function->function->file || op_facts_are_in_flux(facts, OP_IN_METADATA));
}

int32_t op_js_function_start(const struct op_js_function *function)
{
	return function->start;
}

uint64_t op_v8_bytecode_behind(struct op_v8 *v8, uint64_t data)
{
	const struct op_v8_layout *layout = op_v8_layout(v8);

	if (op_v8_type(v8, data) == layout->code_type)
		data = op_v8_field(v8, data, layout->code_data);
	if (op_v8_type(v8, data) == layout->interpreter_data_type)
		data = op_v8_field(v8, data, WORD);
	return op_v8_type(v8, data) == layout->bytecode_type ? data : 0;
}

static uint64_t bytecode_of(struct op_v8 *v8, uint64_t shared)
{
	return op_v8_bytecode_behind(v8, op_v8_field(v8, shared, V8_SHARED_DATA));
}

static bool owns(struct op_v8 *v8, uint64_t shared, uint64_t bytecode)
{
	return op_v8_type(v8, shared) == op_v8_layout(v8)->shared_type &&
	       bytecode_of(v8, shared) == bytecode;
}

/* A builtin has its number in place of bytecode, or from V8 13 nothing. */
bool op_js_is_builtin(struct op_v8 *v8, uint64_t closure)
{
	uint64_t shared = op_v8_field(v8, closure, op_v8_layout(v8)->closure_shared);

	return op_v8_type(v8, shared) == op_v8_layout(v8)->shared_type &&
	       op_v8_is_smi(op_v8_field(v8, shared, V8_SHARED_DATA));
}

static void deinit_owner(struct op_fact *fact)
{
	(void)fact;
}

/* An entry whose closure is 0 is the fallback for frames whose closures are gone. */
static void add_owner(struct op_v8 *v8, uint64_t closure, uint64_t bytecode, uint64_t shared)
{
	struct op_facts *facts = &v8->vm.facts;
	struct owner *owner = op_fact_create(facts, sizeof(*owner), deinit_owner);

	if (!owner)
		return;
	owner->fact.home = OP_IN_MOVING_HEAP;
	owner->shared = shared;
	op_fact_witness(facts, &owner->fact, op_v8_field_address(shared, V8_SHARED_DATA), WORD);
	if (closure)
		op_fact_witness(facts, &owner->fact,
				op_v8_field_address(closure, op_v8_layout(v8)->closure_shared),
				WORD);
	op_facts_add(facts, (struct op_fact_key){ OWNER_FACT, bytecode, closure }, &owner->fact);
}

/*
 * A FeedbackVector refers to its function near its start, and does not move as often as a closure.
 */
static uint64_t search_feedback(struct op_v8 *v8, const struct op_js_frame_slots *slots)
{
	enum { FIRST_OFFSET = 16, LAST_OFFSET = 32 };

	for (size_t i = 0; i < OP_COUNT_OF(slots->feedback); i++) {
		for (uint64_t offset = FIRST_OFFSET; offset <= LAST_OFFSET; offset += WORD) {
			uint64_t shared = op_v8_field(v8, slots->feedback[i], offset);

			if (owns(v8, shared, slots->bytecode))
				return shared;
		}
	}
	return 0;
}

/*
 * A dead function may still be intact, and point to an address that other bytecode now has. So the
 * earlier owner is trusted only if its script has a file, and is thus unlikely to be freed.
 */
static uint64_t find_earlier_owner(struct op_v8 *v8, uint64_t earlier, uint64_t bytecode)
{
	const struct op_js_function *function = op_js_function_at(v8, earlier);

	if (!function || !*function->function->file ||
	    op_facts_are_in_flux(&v8->vm.facts, OP_IN_METADATA))
		return 0;
	return owns(v8, earlier, bytecode) ? earlier : 0;
}

static uint64_t find_owner(struct op_v8 *v8, const struct op_js_frame_slots *slots)
{
	const struct op_fact_key key = { OWNER_FACT, .address = slots->bytecode };
	const struct op_known_fact *known = op_table_find(&v8->vm.facts.by_key, &key);
	uint64_t earlier = known ? ((struct owner *)known->fact)->shared : 0;
	uint64_t shared = op_v8_field(v8, slots->closure, op_v8_layout(v8)->closure_shared);

	/* This keeps it from being swept. */
	if (known)
		known->fact->used_at = v8->vm.run.time;
	if (owns(v8, shared, slots->bytecode))
		add_owner(v8, slots->closure, slots->bytecode, shared);
	else
		shared = find_earlier_owner(v8, earlier, slots->bytecode) ?:
				 search_feedback(v8, slots);
	if (shared && shared != earlier)
		add_owner(v8, 0, slots->bytecode, shared);
	return shared;
}

struct op_js_function *op_js_function_of_frame(struct op_v8 *v8,
					       const struct op_js_frame_slots *slots)
{
	struct op_facts *facts = &v8->vm.facts;
	const struct op_fact_key key = { OWNER_FACT, slots->bytecode, slots->closure };
	const struct owner *owner = slots->closure ? op_facts_find(facts, key) : NULL;

	if (!op_v8_is_object(slots->bytecode) || (!owner && !op_vm_may_read(facts->memory)))
		return NULL;

	uint64_t shared = owner ? owner->shared : find_owner(v8, slots);

	return op_facts_find(facts, key_of_function(shared)) ?: op_js_function_at(v8, shared);
}

struct op_script_frame *op_js_frame_in_script(struct op_v8 *v8, struct op_js_function *function,
					      int32_t offset)
{
	const struct script *script =
		offset < 0 ? NULL : script_at(v8, function->script, function->script_seen_at);

	if (offset >= 0 && !script && !op_vm_may_read(&v8->vm.memory))
		return NULL;

	size_t known = function->function->frames.count;
	struct op_script_frame *frame =
		op_script_function_frame(function->function, script ? line_at(script, offset) : 0);

	function->fact.is_provisional |= !frame->line;
	op_fact_grow(&v8->vm.facts, &function->fact,
		     (function->function->frames.count - known) * FRAME_SIZE);
	return frame;
}

struct op_script_frame *op_js_frame_in_bytecode(struct op_v8 *v8, struct op_js_function *function,
						int32_t offset)
{
	const struct op_v8_layout *layout = op_v8_layout(v8);
	const uint64_t key = (uint32_t)offset;
	const struct frame_at_offset *known = op_table_find(&function->frames, &key);

	if (known || (!function->positions.count && !op_vm_may_read(&v8->vm.memory)))
		return known ? known->frame : NULL;

	/* V8 makes the position table lazily, so it may be missing. */
	if (!function->positions.count &&
	    op_v8_read_bytes(
		    v8,
		    op_v8_field(v8, bytecode_of(v8, function->shared), layout->bytecode_positions),
		    &function->positions))
		op_fact_grow(&v8->vm.facts, &function->fact, function->positions.count);
	if (!op_vm_may_scan(&v8->vm.memory, function->positions.count))
		return NULL;

	struct op_cursor table = op_buffer_cursor(&function->positions);
	struct op_script_frame *frame = op_js_frame_in_script(
		v8, function, offset < 0 ? -1 : op_v8_find_position(layout, table, offset).offset);

	if (frame && op_facts_have_room(&v8->vm.facts)) {
		op_table_get(&function->frames, &key)->frame = frame;
		op_fact_grow(&v8->vm.facts, &function->fact, 2 * sizeof(*known));
	}
	return frame;
}
