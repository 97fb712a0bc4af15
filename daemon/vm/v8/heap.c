#include "daemon/vm/v8/heap.h"

#include "libutil/units.h"
#include "libutil/utf8.h"

#define LARGEST_BYTE_ARRAY (4 * OP_MIB)

enum { FIRST_OTHER_THAN_STRING = 128, FIRST_JS_OBJECT = 0x400 };

/* The bits of a string's type. */
enum { SEQUENTIAL, CONCATENATED, EXTERNAL, SLICED, THIN = 5, FORM_MASK = 7 };
enum { HAS_ONE_BYTE = 8, HAS_NO_POINTER = 16 };

enum { PIECE_SIZE = 16 * 1024, MOST_PARTS = 4096, DEEPEST = 64 };

unsigned op_v8_type_in_map(struct op_v8 *v8, uint64_t map)
{
	typeof(*v8->maps) *known = &v8->maps[op_hash_key(&map, sizeof(map)) % OP_V8_KNOWN_MAPS];
	uint16_t type;

	if (!op_v8_is_object(map))
		return OP_V8_NO_TYPE;
	if (known->address == map)
		return known->type;

	/* A valid map has a meta map, which is its own map. */
	uint64_t meta_map = op_v8_field(v8, map, 0);

	if (!meta_map || op_v8_field(v8, meta_map, 0) != meta_map ||
	    !op_vm_read(&v8->vm.memory, op_v8_field_address(map, V8_MAP_TYPE), &type, sizeof(type)))
		return OP_V8_NO_TYPE;
	if (type < FIRST_JS_OBJECT)
		*known = (typeof(*known)){ map, type };
	return type;
}

unsigned op_v8_type(struct op_v8 *v8, uint64_t object)
{
	return op_v8_type_in_map(v8, op_v8_field(v8, object, 0));
}

bool op_v8_is_string(struct op_v8 *v8, uint64_t object)
{
	return op_v8_type(v8, object) < FIRST_OTHER_THAN_STRING;
}

static uint64_t array_length(struct op_v8 *v8, uint64_t array)
{
	uint64_t length = op_v8_field(v8, array, V8_ARRAY_LENGTH);

	return op_v8_is_smi(length) ? (uint32_t)op_v8_smi(length) : 0;
}

uint64_t op_v8_item(struct op_v8 *v8, uint64_t array, uint64_t index)
{
	enum { IS_WEAK = 2 };

	if (index >= array_length(v8, array))
		return 0;
	return op_v8_field(v8, array, V8_ARRAY_ITEMS + index * sizeof(uint64_t)) &
	       ~(uint64_t)IS_WEAK;
}

bool op_v8_read_bytes(struct op_v8 *v8, uint64_t array, struct op_buffer *bytes)
{
	const struct op_memory_span span = { op_v8_field_address(array, V8_ARRAY_ITEMS),
					     array_length(v8, array) };

	return op_v8_type(v8, array) != OP_V8_NO_TYPE &&
	       op_vm_read_span(&v8->vm.memory, span, LARGEST_BYTE_ARRAY, bytes);
}

struct reading {
	struct op_v8 *v8;
	op_v8_text_handler *handle;
	void *context;
	int parts_left;
};

/* Of code units. */
struct range {
	uint64_t start;
	uint64_t end;
};

static uint64_t string_length(struct op_v8 *v8, uint64_t string)
{
	return (uint32_t)op_vm_int(&v8->vm.memory, op_v8_field_address(string, V8_STRING_LENGTH));
}

static bool read_units(const struct reading *reading, uint64_t address, size_t width,
		       struct range range)
{
	uint8_t piece[PIECE_SIZE];

	for (uint64_t at = range.start * width; at < range.end * width; at += sizeof(piece)) {
		size_t size = (size_t)OP_MIN(range.end * width - at, sizeof(piece));

		if (!op_vm_read(&reading->v8->vm.memory, address + at, piece, size))
			return false;
		reading->handle(reading->context, op_cursor_over(piece, size), width);
	}
	return true;
}

static bool read_part(struct reading *reading, uint64_t string, struct range range, int depth)
{
	struct op_v8 *v8 = reading->v8;
	unsigned type = op_v8_type(v8, string);
	size_t width = type & HAS_ONE_BYTE ? 1 : 2;

	if (range.start >= range.end)
		return true;
	if (type >= FIRST_OTHER_THAN_STRING || range.end > string_length(v8, string) ||
	    depth == DEEPEST || --reading->parts_left < 0)
		return false;
	if ((type & FORM_MASK) == SEQUENTIAL)
		return read_units(reading, op_v8_field_address(string, V8_STRING_CONTENT), width,
				  range);

	uint64_t first = op_v8_field(v8, string, V8_STRING_CONTENT);
	uint64_t rest = op_v8_field(v8, string, V8_STRING_REST);
	uint64_t shift = (type & FORM_MASK) == SLICED ? (uint32_t)op_v8_smi(rest) : 0;

	if ((type & FORM_MASK) == EXTERNAL)
		return !(type & HAS_NO_POINTER) && read_units(reading, rest, width, range);
	if ((type & FORM_MASK) != CONCATENATED)
		return read_part(reading, first,
				 (struct range){ range.start + shift, range.end + shift },
				 depth + 1);

	uint64_t split = string_length(v8, first);

	return read_part(reading, first, (struct range){ range.start, OP_MIN(range.end, split) },
			 depth + 1) &&
	       read_part(reading, rest,
			 (struct range){ range.start - OP_MIN(range.start, split),
					 range.end - OP_MIN(range.end, split) },
			 depth + 1);
}

bool op_v8_read_string(struct op_v8 *v8, uint64_t string, uint64_t limit,
		       op_v8_text_handler *handle, void *context)
{
	struct reading reading = { v8, handle, context, MOST_PARTS };

	return op_v8_is_string(v8, string) &&
	       read_part(&reading, string,
			 (struct range){ 0, OP_MIN(string_length(v8, string), limit) }, 0);
}

static void append_units(void *context, struct op_cursor units, size_t width)
{
	enum { HIGH = 0xd800, LOW = 0xdc00, SURROGATES = 0x400, FIRST_OF_PAIRS = 0x10000 };

	while (units.left >= width) {
		uint32_t character = (uint32_t)op_cursor_fixed(&units, width);
		struct op_cursor after_pair = units;
		uint32_t low = (uint32_t)op_cursor_fixed(&after_pair, width) - LOW;

		if (character - HIGH < SURROGATES && low < SURROGATES) {
			character = FIRST_OF_PAIRS + (character - HIGH) * SURROGATES + low;
			units = after_pair;
		}
		op_utf8_append(context, character ?: ' ');
	}
}

bool op_v8_append_string(struct op_v8 *v8, uint64_t string, struct op_buffer *text)
{
	if (!op_v8_read_string(v8, string, OP_SCRIPT_LONGEST_TEXT, append_units, text))
		return false;
	if (string_length(v8, string) > OP_SCRIPT_LONGEST_TEXT)
		op_buffer_printf(text, "...");
	return true;
}
