#include "libop/image/elf/go_record.h"

/* The 32-bit fields that follow a record's entry. Go 1.20 added the last. */
enum {
	FIELD_NAME,
	FIELD_ARGUMENTS,
	FIELD_DEFER_RETURN,
	FIELD_FRAME_SIZES,
	FIELD_FILES,
	FIELD_LINES,
	FIELD_TABLE_COUNT,
	FIELD_FIRST_FILE,
	FIELD_START_LINE,
};

/* After them come these bytes, then an array of further value tables, then one of data. */
enum { TAIL_FLAGS = 1, TAIL_DATA_COUNT = 3, TAIL_SIZE = 4 };

/* The runtime's PCDATA_InlTreeIndex and FUNCDATA_InlTree. */
enum { INLINED_CALLS_TABLE = 2, INLINE_TREE_DATA = 3 };

#define NO_DATA UINT32_MAX

/* The size of an entry, and of each element of the index and of a record's data. */
static size_t reference_size(const struct op_go_module *module)
{
	return module->format == OP_GO_1_16 ? module->memory.word_size : sizeof(uint32_t);
}

static uint64_t reference_at(const struct op_go_module *module, const uint8_t *array, size_t index)
{
	size_t size = reference_size(module);

	return op_elf_memory_number(&module->memory, array + index * size, size);
}

static uint32_t field_at(const struct op_go_module *module, const uint8_t *fields, size_t index)
{
	return (uint32_t)op_elf_memory_number(&module->memory, fields + index * sizeof(uint32_t),
					      sizeof(uint32_t));
}

/* The index has each function's entry and the offset of its record, and then one last address. */
uint64_t op_go_entry(const struct op_go_module *module, const struct op_buffer *functions,
		     uint32_t index)
{
	return module->text + reference_at(module, functions->items, 2 * (size_t)index);
}

bool op_go_read_functions(const struct op_go_module *module, struct op_buffer *functions)
{
	uint32_t count = module->function_count;

	if (!op_go_module_read(module, OP_GO_FUNCTIONS, functions) ||
	    functions->count / reference_size(module) <= 2 * (size_t)count)
		return false;
	for (uint32_t i = 0; i < count; i++) {
		if (op_go_entry(module, functions, i) > op_go_entry(module, functions, i + 1))
			return false;
	}

	/* The ends differ if an external linker has put code of its own between Go's functions. */
	return op_go_entry(module, functions, 0) == module->code_start &&
	       op_go_entry(module, functions, count) == module->code_end &&
	       module->code_end - module->code_start <=
		       OP_MIN(module->memory.file_size, UINT32_MAX);
}

static uint64_t inline_tree_of(const struct op_go_module *module, const uint8_t *data)
{
	uint64_t reference = reference_at(module, data, INLINE_TREE_DATA);

	if (module->format == OP_GO_1_16)
		return reference;
	if (reference == NO_DATA || !module->function_data)
		return 0;
	return module->function_data + reference;
}

bool op_go_record_at(const struct op_go_module *module, const struct op_buffer *functions,
		     uint32_t index, struct op_go_record *record)
{
	struct op_cursor cursor = op_buffer_cursor(functions);
	size_t field_count = FIELD_START_LINE + (module->format >= OP_GO_1_20);
	size_t size = reference_size(module);

	op_cursor_take(&cursor, reference_at(module, functions->items, 2 * (size_t)index + 1));
	op_cursor_take(&cursor, size);

	const uint8_t *fields = op_cursor_take(&cursor, field_count * sizeof(uint32_t));
	const uint8_t *tail = op_cursor_take(&cursor, TAIL_SIZE);

	if (!fields || !tail)
		return false;
	*record = (struct op_go_record){
		.entry = op_go_entry(module, functions, index),
		.end = op_go_entry(module, functions, index + 1),
		.name = field_at(module, fields, FIELD_NAME),
		.first_file = field_at(module, fields, FIELD_FIRST_FILE),
		.flags = tail[TAIL_FLAGS],
		.frame_sizes = field_at(module, fields, FIELD_FRAME_SIZES),
		.files = field_at(module, fields, FIELD_FILES),
		.lines = field_at(module, fields, FIELD_LINES),
	};

	uint64_t table_count = field_at(module, fields, FIELD_TABLE_COUNT);
	const uint8_t *tables = op_cursor_take(&cursor, table_count * sizeof(uint32_t));

	/* The array of data is aligned to the size of its elements. */
	op_cursor_take(&cursor, (functions->count - cursor.left) % size);

	const uint8_t *data = op_cursor_take(&cursor, tail[TAIL_DATA_COUNT] * size);

	if (tables && data && table_count > INLINED_CALLS_TABLE &&
	    tail[TAIL_DATA_COUNT] > INLINE_TREE_DATA) {
		record->inlined_calls = field_at(module, tables, INLINED_CALLS_TABLE);
		record->inline_tree = inline_tree_of(module, data);
	}
	return true;
}

struct op_go_runs op_go_runs_at(const struct op_buffer *values, uint32_t offset,
				uint32_t instruction_unit)
{
	struct op_go_runs runs = { .instruction_unit = instruction_unit, .value = -1 };

	if (offset && offset < values->count)
		runs.cursor = op_cursor_over(values->items + offset, values->count - offset);
	return runs;
}

/* A run is a change of the value and a length. No change, except in the first, ends the table. */
bool op_go_next_run(struct op_go_runs *runs)
{
	uint32_t change = (uint32_t)op_cursor_signed(&runs->cursor);

	if (!change && runs->has_begun)
		return false;

	uint64_t length = (uint32_t)op_cursor_varint(&runs->cursor);

	/* Refusing empty runs means that the size of a function bounds the work for it. */
	if (runs->cursor.failed || !length)
		return false;
	runs->has_begun = true;
	runs->value = (int32_t)((uint32_t)runs->value + change);
	runs->end += length * runs->instruction_unit;
	return true;
}

bool op_go_value_at(struct op_go_runs runs, uint64_t offset, int32_t *value)
{
	while (op_go_next_run(&runs)) {
		if (offset < runs.end) {
			*value = runs.value;
			return true;
		}
	}
	return false;
}
