/* CPython: its versions, and its line tables. walk/python.h follows its frames. */
#include "daemon/script/language.h"

#include "libutil/cursor.h"

#define EVAL_LOOP "_PyEval_EvalFrameDefault"

static const struct op_python_layout layouts[] = {
#include "daemon/script/layouts/python.def"
};

/*
 * From this version on, _PyRuntime starts with _Py_DebugOffsets. A layout then holds the position
 * of each offset in that struct, instead of the offset itself.
 */
enum { FIRST_TO_PUBLISH_OFFSETS = 13 };

enum { PUBLISHED_SIZE = 2048, PUBLISHED_IS_FREE_THREADED = 2 };

/*
 * Returns PY_VERSION_HEX. Py_Version came with 3.11, so 3.10 is recognized by a function it added.
 */
static uint32_t read_version(const struct op_runtime_file *file)
{
	enum { FINAL_3_10 = 0x030a00f0 };
	struct op_elf_span variable = op_runtime_symbol(file, "Py_Version");

	if (!variable.address)
		return op_runtime_symbol(file, "PyIter_Send").address ? FINAL_3_10 : 0;
	return op_runtime_read_int(file, variable.address);
}

static void take_published_offsets(const struct op_runtime_file *file, struct op_runtime *runtime)
{
	const struct op_elf_span published = { runtime->process.globals, PUBLISHED_SIZE };
	auto_buffer struct op_buffer bytes = { 0 };
	uint32_t fields[sizeof(struct op_python_layout) / sizeof(uint32_t)];

	if (!op_elf_memory_read(&file->memory, published, &bytes) ||
	    memcmp(bytes.items, "xdebugpy", strlen("xdebugpy")) != 0) {
		op_runtime_refuse(runtime, "a Python without the usual _Py_DebugOffsets");
		return;
	}
	if (op_elf_memory_word(&file->memory, bytes.items, PUBLISHED_IS_FREE_THREADED)) {
		op_runtime_refuse(runtime, "a free-threaded build of Python");
		return;
	}

	/* The first field is the version. */
	memcpy(fields, &runtime->process.python, sizeof(fields));
	for (size_t i = 1; i < OP_COUNT_OF(fields); i++) {
		if (fields[i])
			fields[i] = (uint32_t)op_elf_memory_word(&file->memory, bytes.items,
								 fields[i] / sizeof(uint64_t));
	}
	memcpy(&runtime->process.python, fields, sizeof(fields));
}

static void choose_layout(const struct op_runtime_file *file, struct op_runtime *runtime)
{
	enum { FINAL_RELEASE = 0xf };
	uint32_t version = read_version(file);
	uint32_t major = version >> 24;
	uint32_t minor = version >> 16 & 0xff;
	uint32_t oldest = layouts[0].minor_version;

	if (!version) {
		op_runtime_refuse(runtime, "a Python from before 3.%u", oldest);
	} else if (major != 3 || minor - oldest >= OP_COUNT_OF(layouts)) {
		op_runtime_refuse(runtime, "Python %u.%u", major, minor);
	} else if ((version >> 4 & 0xf) != FINAL_RELEASE) {
		op_runtime_refuse(runtime, "a prerelease of Python 3.%u", minor);
	} else {
		runtime->process.python = layouts[minor - oldest];
		if (minor >= FIRST_TO_PUBLISH_OFFSETS)
			take_published_offsets(file, runtime);
	}
}

static bool probe(const struct op_runtime_file *file, struct op_runtime *runtime)
{
	if (!op_runtime_symbol(file, EVAL_LOOP).address &&
	    !op_runtime_symbol(file, "PyEval_EvalFrameEx").address)
		return false;
	op_runtime_find_loop(runtime, file, EVAL_LOOP);
	runtime->process.globals = op_runtime_symbol(file, "_PyRuntime").address;
	choose_layout(file, runtime);
	return true;
}

/* The table has pairs of bytes: a length of bytecode, and the change in the line number. */
static uint32_t line_in_3_10(const struct op_line_table *table, uint32_t position)
{
	enum { NO_LINE = -128 };
	const uint8_t *bytes = table->entries.items;
	uint32_t line = table->first_line;
	uint64_t end = 0;

	for (size_t at = 0; at + 1 < table->entries.count; at += 2) {
		int change = bytes[at + 1] < 128 ? bytes[at + 1] : bytes[at + 1] - 256;

		end += bytes[at];
		line += change == NO_LINE ? 0 : (uint32_t)change;
		if (position < end)
			return change == NO_LINE ? 0 : line;
	}
	return 0;
}

/* A signed varint, with six bits in each byte and the sign in the lowest bit. */
static uint32_t take_line_change(struct op_cursor *entry)
{
	enum { BITS = 6, MORE = 1 << BITS };
	uint32_t value = 0;
	uint8_t byte = MORE;

	for (unsigned shift = 0; (byte & MORE) && shift < 32; shift += BITS) {
		byte = (uint8_t)op_cursor_fixed(entry, 1);
		value |= (uint32_t)(byte & (MORE - 1)) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/*
 * The locations table of InternalDocs/code_objects.md. The top bit marks the first byte of an
 * entry.
 */
static uint32_t line_in_locations(const struct op_line_table *table, uint32_t position)
{
	enum { IS_FIRST = 0x80, ONE_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15, CODE_UNIT = 2 };
	struct op_cursor rest = op_buffer_cursor(&table->entries);
	uint32_t line = table->first_line;
	uint64_t end = 0;

	while (rest.left) {
		uint8_t first = (uint8_t)op_cursor_fixed(&rest, 1);
		unsigned form = first >> 3 & 0xf;

		if (!(first & IS_FIRST))
			continue;
		if (form >= ONE_LINE && form != NO_LOCATION)
			line += form < NO_COLUMNS ? form - ONE_LINE : take_line_change(&rest);
		end += ((first & 7) + 1) * CODE_UNIT;
		if (position < end)
			return form == NO_LOCATION || rest.failed ? 0 : line;
	}
	return 0;
}

static uint32_t line_at(const struct op_line_table *table, uint32_t position)
{
	if (position == OP_NO_POSITION)
		return table->first_line;
	return table->format == 10 ? line_in_3_10(table, position) :
				     line_in_locations(table, position);
}

const struct op_language op_python = {
	.name = "python",
	.title = "Python",
	.file_name = "python",
	.top_level = "<module>",
	.probe = probe,
	.line_at = line_at,
};
