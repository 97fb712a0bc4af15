#include "libop/image/elf/go_table.h"

#include "libop/image/elf/go_record.h"

/* This is far above what the compiler emits, and bounds the work that one lookup can cause. */
enum { LARGEST_FRAME_TABLE = 64 * 1024 };

struct function {
	uint32_t start; /* an offset from code_start */
	uint32_t name;
	uint32_t frame_sizes;
	uint8_t flags;
};

struct op_go_table {
	uint64_t code_start;
	uint64_t code_end;
	uint32_t instruction_unit;
	OP_VECTOR(struct function) functions;
	struct op_buffer names;
	struct op_buffer frame_sizes; /* only those value tables that the functions refer to */
};

static bool read_functions(struct op_go_table *table, const struct op_go_module *module)
{
	auto_buffer struct op_buffer records = { 0 };
	struct op_go_record record;

	if (!op_go_read_functions(module, &records))
		return false;
	op_vector_reserve(&table->functions, module->function_count);
	for (uint32_t i = 0; i < module->function_count; i++) {
		if (!op_go_record_at(module, &records, i, &record) ||
		    record.name >= module->parts[OP_GO_NAMES].size)
			return false;

		struct function function = { (uint32_t)(record.entry - table->code_start),
					     record.name, record.frame_sizes, record.flags };

		op_vector_push(&table->functions, function);
	}
	return true;
}

/* A function, and where the file has its frame sizes. */
struct frame_table_user {
	uint32_t offset;
	uint32_t function;
};

static int compare_users(const void *left, const void *right)
{
	const struct frame_table_user *a = left;
	const struct frame_table_user *b = right;

	return OP_COMPARE(a->offset, b->offset);
}

/* Returns the length in bytes of a table of frame sizes, or 0 if it is damaged. */
static size_t measure_frame_table(const struct op_buffer *values, uint32_t offset)
{
	struct op_go_runs runs = op_go_runs_at(values, offset, 1);
	size_t available = OP_MIN(runs.cursor.left, LARGEST_FRAME_TABLE);

	runs.cursor.left = available;
	while (op_go_next_run(&runs))
		continue;
	return runs.cursor.failed ? 0 : available - runs.cursor.left;
}

/* Frame sizes are a small share of the value tables, so copy them out, each table once. */
static bool read_frame_sizes(struct op_go_table *table, const struct op_go_module *module)
{
	auto_buffer struct op_buffer values = { 0 };
	auto_vector OP_VECTOR(struct frame_table_user) users = { 0 };
	struct op_buffer *kept = &table->frame_sizes;
	uint32_t last_offset = 0;
	size_t last_length = 0;

	if (!op_go_module_read(module, OP_GO_VALUES, &values))
		return false;
	for (uint32_t i = 0; i < table->functions.count; i++) {
		struct frame_table_user user = { table->functions.items[i].frame_sizes, i };

		if (user.offset)
			op_vector_push(&users, user);
	}
	op_vector_sort(&users, compare_users);

	/* An offset of 0 stands for no table. */
	op_buffer_append(kept, "", 1);
	op_each (user, &users) {
		if (user->offset != last_offset) {
			bool overlaps = user->offset < last_offset + last_length;

			last_offset = user->offset;
			last_length = measure_frame_table(&values, last_offset);
			if (overlaps || !last_length)
				return false;
			op_buffer_append(kept, values.items + last_offset, last_length);
		}
		table->functions.items[user->function].frame_sizes =
			(uint32_t)(kept->count - last_length);
	}
	kept->items = op_resize(kept->items, kept->count, 1);
	kept->capacity = kept->count;
	return true;
}

struct op_go_table *op_go_table_load(Elf *elf, int fd)
{
	struct op_go_module module;

	if (!op_go_module_find(&module, elf, fd))
		return NULL;

	struct op_go_table *table = op_new(struct op_go_table);

	table->code_start = module.code_start;
	table->code_end = module.code_end;
	table->instruction_unit = module.instruction_unit;
	if (read_functions(table, &module) && read_frame_sizes(table, &module) &&
	    op_go_module_read(&module, OP_GO_NAMES, &table->names))
		return table;
	op_go_table_destroy(table);
	return NULL;
}

void op_go_table_destroy(struct op_go_table *table)
{
	if (!table)
		return;
	op_vector_deinit(&table->functions);
	op_buffer_deinit(&table->names);
	op_buffer_deinit(&table->frame_sizes);
	free(table);
}

size_t op_go_table_size(const struct op_go_table *table)
{
	return sizeof(*table) + table->functions.capacity * sizeof(struct function) +
	       table->names.capacity + table->frame_sizes.capacity;
}

bool op_go_function_at(const struct op_go_table *table, uint32_t index,
		       struct op_go_function *function)
{
	if (index >= table->functions.count)
		return false;

	const struct function *stored = &table->functions.items[index];
	bool is_last = index + 1 == table->functions.count;

	*function = (struct op_go_function){
		.index = index,
		.entry = table->code_start + stored->start,
		.end = is_last ? table->code_end : table->code_start + stored[1].start,
		.name = (const char *)table->names.items + stored->name,
		.is_top_frame = stored->flags & OP_GO_TOP_FRAME,
		.writes_stack_pointer = stored->flags & OP_GO_WRITES_STACK_POINTER,
	};
	return true;
}

bool op_go_find_function(const struct op_go_table *table, uint64_t address,
			 struct op_go_function *function)
{
	if (address < table->code_start || address >= table->code_end)
		return false;

	size_t before =
		op_vector_count_up_to(&table->functions, start, address - table->code_start);

	return op_go_function_at(table, (uint32_t)before - 1, function);
}

static struct op_go_runs frame_sizes_of(const struct op_go_table *table,
					const struct op_go_function *function)
{
	return op_go_runs_at(&table->frame_sizes,
			     table->functions.items[function->index].frame_sizes,
			     table->instruction_unit);
}

bool op_go_frame_size(const struct op_go_table *table, const struct op_go_function *function,
		      uint64_t address, uint32_t *size)
{
	int32_t value;

	if (address < function->entry || address >= function->end ||
	    !op_go_value_at(frame_sizes_of(table, function), address - function->entry, &value) ||
	    value < 0)
		return false;
	*size = (uint32_t)value;
	return true;
}

uint64_t op_go_code_size(const struct op_go_table *table, const struct op_go_function *function)
{
	struct op_go_runs runs = frame_sizes_of(table, function);
	uint64_t with_padding = function->end - function->entry;

	while (runs.end < with_padding && op_go_next_run(&runs))
		continue;
	return OP_MIN(runs.end, with_padding);
}
