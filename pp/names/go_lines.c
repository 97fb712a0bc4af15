#include "pp/names/go_lines.h"

#include "libop/image/elf/go_record.h"
#include "libop/image/elf/go_symbols.h"
#include "libutil/string_pool.h"

enum { MAX_NESTING = 256, NOT_INLINED = -1 };

/* An entry of a function's inline tree is the runtime's inlinedCall. These are in bytes. */
static const struct call_layout {
	size_t size;
	size_t name;
	size_t call_site; /* the offset in the function of an instruction with the call's line */
} call_layouts[] = {
	[OP_GO_1_16] = { 20, 12, 16 },
	[OP_GO_1_18] = { 20, 12, 16 },
	[OP_GO_1_20] = { 16, 4, 8 },
};

struct run {
	uint64_t end;
	int32_t value;
};

struct runs {
	OP_VECTOR_FIELDS(struct run);
};

struct op_go_lines {
	Elf *elf;
	struct op_go_module module;
	struct op_buffer parts[OP_GO_PARTS];
	struct op_string_pool names;

	/* The function that was last looked up, with its value tables decoded. */
	struct op_go_record function;
	struct runs files;
	struct runs lines;
	struct runs inlined_calls;
};

static bool read_parts(struct op_go_lines *lines)
{
	for (enum op_go_part part = 0; part < OP_GO_FUNCTIONS; part++) {
		if (!op_go_module_read(&lines->module, part, &lines->parts[part]))
			return false;
	}
	return op_go_read_functions(&lines->module, &lines->parts[OP_GO_FUNCTIONS]);
}

struct op_go_lines *op_go_lines_open(int fd)
{
	struct op_go_lines *lines = op_new(struct op_go_lines);
	struct op_error ignored;

	lines->elf = op_elf_open(fd, &ignored);
	if (lines->elf && op_go_module_find(&lines->module, lines->elf, fd) && read_parts(lines))
		return lines;
	op_go_lines_close(lines);
	return NULL;
}

void op_go_lines_close(struct op_go_lines *lines)
{
	if (!lines)
		return;
	elf_end(lines->elf);
	for (size_t i = 0; i < OP_GO_PARTS; i++)
		op_buffer_deinit(&lines->parts[i]);
	op_string_pool_deinit(&lines->names);
	op_vector_deinit(&lines->files);
	op_vector_deinit(&lines->lines);
	op_vector_deinit(&lines->inlined_calls);
	free(lines);
}

static void decode_runs(const struct op_go_lines *lines, uint32_t table, struct runs *decoded)
{
	uint64_t size = lines->function.end - lines->function.entry;
	struct op_go_runs runs =
		op_go_runs_at(&lines->parts[OP_GO_VALUES], table, lines->module.instruction_unit);

	decoded->count = 0;
	while (runs.end < size && op_go_next_run(&runs))
		op_vector_push(decoded, ((struct run){ runs.end, runs.value }));
}

/* Returns -1, as the tables themselves do, if there is no value. */
static int32_t value_at(const struct runs *runs, uint64_t offset)
{
	size_t ended = op_vector_count_up_to(runs, end, offset);

	return ended < runs->count ? runs->items[ended].value : -1;
}

static bool select_function(struct op_go_lines *lines, uint64_t address)
{
	const struct op_go_module *module = &lines->module;
	const struct op_buffer *functions = &lines->parts[OP_GO_FUNCTIONS];
	uint32_t first = 0;
	uint32_t end = module->function_count;

	if (address >= lines->function.entry && address < lines->function.end)
		return true;
	if (address < module->code_start || address >= module->code_end)
		return false;
	while (end - first > 1) {
		uint32_t middle = first + (end - first) / 2;

		if (op_go_entry(module, functions, middle) <= address)
			first = middle;
		else
			end = middle;
	}
	if (!op_go_record_at(module, functions, first, &lines->function))
		return false;
	decode_runs(lines, lines->function.files, &lines->files);
	decode_runs(lines, lines->function.lines, &lines->lines);
	decode_runs(lines, lines->function.inlined_calls, &lines->inlined_calls);
	return true;
}

/* NULL unless a string starts at offset. */
static const char *string_at(const struct op_buffer *strings, uint64_t offset)
{
	if (offset >= strings->count || (offset && strings->items[offset - 1]))
		return NULL;
	return (const char *)strings->items + offset;
}

static const char *name_at(struct op_go_lines *lines, uint64_t offset)
{
	const char *stored = string_at(&lines->parts[OP_GO_NAMES], offset);
	auto_buffer struct op_buffer name = { 0 };

	if (!stored)
		return NULL;
	op_go_put_name(&name, stored);
	return op_string_pool_keep(&lines->names, op_buffer_text(&name));
}

static uint64_t number_at(const struct op_go_lines *lines, const uint8_t *bytes)
{
	return op_elf_memory_number(&lines->module.memory, bytes, sizeof(uint32_t));
}

/* The file and line at an offset in the selected function. */
static struct op_source_frame place_at(const struct op_go_lines *lines, uint64_t offset)
{
	const struct op_buffer *units = &lines->parts[OP_GO_UNITS];
	int32_t file = value_at(&lines->files, offset);
	int32_t line = value_at(&lines->lines, offset);
	uint64_t slot = (uint64_t)lines->function.first_file + (uint32_t)file;

	if (file < 0 || line < 0 || slot >= units->count / sizeof(uint32_t))
		return (struct op_source_frame){ 0 };

	uint64_t path = number_at(lines, units->items + slot * sizeof(uint32_t));

	return (struct op_source_frame){ .file = string_at(&lines->parts[OP_GO_FILES], path),
					 .line = (unsigned)line };
}

bool op_go_lines_line(struct op_go_lines *lines, uint64_t address, struct op_source_frame *frame)
{
	if (!select_function(lines, address))
		return false;
	*frame = place_at(lines, address - lines->function.entry);
	return frame->file;
}

/* Adds a frame for each call that is inlined at *offset, and moves that to the outermost call. */
static bool add_inlined_calls(struct op_go_lines *lines, uint64_t *offset,
			      struct op_source_frames *frames)
{
	const struct call_layout *layout = &call_layouts[lines->module.format];
	auto_buffer struct op_buffer call = { 0 };

	for (int32_t index; (index = value_at(&lines->inlined_calls, *offset)) > NOT_INLINED;) {
		struct op_source_frame frame = place_at(lines, *offset);
		struct op_elf_span span = {
			lines->function.inline_tree + (uint64_t)index * layout->size, layout->size
		};

		if (!lines->function.inline_tree || frames->count == MAX_NESTING ||
		    !op_elf_memory_read(&lines->module.memory, span, &call))
			return false;
		frame.function = name_at(lines, number_at(lines, call.items + layout->name));
		*offset = number_at(lines, call.items + layout->call_site);
		if (!frame.function || *offset >= lines->function.end - lines->function.entry)
			return false;
		op_vector_push(frames, frame);
	}
	return true;
}

bool op_go_lines_frames(struct op_go_lines *lines, uint64_t address,
			struct op_source_frames *frames)
{
	struct op_source_frame outermost;

	if (!op_go_lines_line(lines, address, &outermost))
		return false;

	uint64_t offset = address - lines->function.entry;

	frames->count = 0;
	if (!add_inlined_calls(lines, &offset, frames))
		return false;
	outermost = place_at(lines, offset);
	outermost.function = name_at(lines, lines->function.name);
	op_vector_push(frames, outermost);
	return true;
}
