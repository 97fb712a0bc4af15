#include "daemon/script/functions.h"

#include "libutil/cursor.h"
#include "libutil/units.h"
#include "libutil/utf8.h"

/* A sample may be handled some seconds after it was taken. */
#define KEPT_FOR ((UINT64_C(1) << OP_DEFINITION_LIFETIME_BITS) + 10 * OP_SECOND)
#define SWEEP_INTERVAL (5 * OP_SECOND)

#define LARGEST_SIZE (32 * OP_MIB)
enum { MOST_IDS = 256 * 1024, FRAME_SIZE = 80 };

void op_script_function_release(struct op_script_function *function)
{
	if (!function || --function->references)
		return;
	op_each (known, &function->frames)
		free(known->frame);
	op_table_deinit(&function->frames);
	op_buffer_deinit(&function->lines.entries);
	op_buffer_deinit(&function->lines.index);
	free(function->name);
	free(function->file);
	free(function);
}

void op_script_frame_hold(struct op_script_frame *frame)
{
	frame->function->references++;
}

void op_script_frame_release(struct op_script_frame *frame)
{
	op_script_function_release(frame->function);
}

void op_script_functions_deinit(struct op_script_functions *functions)
{
	op_each (known, &functions->by_id)
		op_script_function_release(known->function);
	op_each (known, &functions->by_content)
		op_script_function_release(known->function);
	op_table_deinit(&functions->by_id);
	op_table_deinit(&functions->by_content);
}

/* Python keeps a byte of a file name that is not UTF-8 as a lone surrogate. */
static void append_character(struct op_buffer *text, uint32_t character)
{
	enum { FIRST_ESCAPED_BYTE = 0xdc80, LAST_ESCAPED_BYTE = 0xdcff };

	if (character >= FIRST_ESCAPED_BYTE && character <= LAST_ESCAPED_BYTE)
		op_buffer_put_fixed(text, character & 0xff, 1);
	else
		op_utf8_append(text, character);
}

/* The text stops at a NUL. PHP puts one in the names of anonymous classes for that purpose. */
static void append_text(struct op_buffer *text, const struct op_script_piece_header *piece,
			struct op_cursor bytes)
{
	size_t width = OP_MIN(piece->width, sizeof(uint32_t)) ?: 1;

	while (bytes.left >= width) {
		uint32_t character = 0;

		op_cursor_copy(&bytes, &character, width);
		if (!character)
			return;
		if (piece->width)
			append_character(text, character);
		else
			op_buffer_put_fixed(text, character, 1);
	}
	if (piece->is_cut)
		op_buffer_printf(text, "...");
}

static struct op_script_function *create_function(const struct op_script_definition_header *header,
						  struct op_cursor bytes)
{
	struct op_script_function *function = op_new(struct op_script_function);
	struct op_cursor pieces[OP_SCRIPT_PIECES];
	auto_buffer struct op_buffer name = { 0 };
	auto_buffer struct op_buffer file = { 0 };

	function->references = 1;
	function->language = op_languages[header->language];
	function->size = sizeof(*function) + bytes.left;
	for (size_t i = 0; i < OP_SCRIPT_PIECES; i++) {
		size_t size = OP_MIN(header->pieces[i].size, bytes.left);

		pieces[i] = op_cursor_take_part(&bytes, size);
	}
	append_text(&name, &header->pieces[OP_PIECE_CLASS], pieces[OP_PIECE_CLASS]);
	if (name.count)
		op_buffer_printf(&name, "::");
	append_text(&name, &header->pieces[OP_PIECE_NAME], pieces[OP_PIECE_NAME]);
	append_text(&file, &header->pieces[OP_PIECE_FILE], pieces[OP_PIECE_FILE]);
	function->name =
		op_strdup(name.count ? op_buffer_text(&name) : function->language->top_level);
	function->file = op_strdup(op_buffer_text(&file));
	function->lines =
		(struct op_line_table){ header->first_line, header->line_format,
					.entry_size = header->pieces[OP_PIECE_LINES].width };
	op_buffer_append(&function->lines.entries, pieces[OP_PIECE_LINES].at,
			 pieces[OP_PIECE_LINES].left);
	op_buffer_append(&function->lines.index, pieces[OP_PIECE_LINE_INDEX].at,
			 pieces[OP_PIECE_LINE_INDEX].left);
	return function;
}

void op_script_functions_define(struct op_script_functions *functions, const void *definition,
				size_t size, uint64_t now)
{
	const size_t content_at = offsetof(struct op_script_definition_header, language);
	struct op_cursor bytes = op_cursor_over(definition, size);
	struct op_script_definition_header header;

	op_cursor_copy(&bytes, &header, sizeof(header));
	if (bytes.failed || header.language >= OP_SCRIPT_LANGUAGES)
		return;

	struct op_function_by_id *known = op_table_find(&functions->by_id, &header.id);

	if (known)
		known->defined_at = now;
	if (known || functions->by_id.count >= MOST_IDS)
		return;

	struct op_digest digest =
		op_digest_bytes((const char *)definition + content_at, size - content_at);

	if (functions->size >= LARGEST_SIZE && !op_table_find(&functions->by_content, &digest))
		return;

	struct op_function_by_content *shared = op_table_get(&functions->by_content, &digest);

	if (!shared->function) {
		shared->function = create_function(&header, bytes);
		functions->size += shared->function->size;
	}
	shared->function->references++;
	*op_table_get(&functions->by_id, &header.id) =
		(struct op_function_by_id){ header.id, shared->function, now };
}

struct op_script_function *op_script_function_create(const struct op_language *language,
						     const char *name, const char *file,
						     uint32_t first_line)
{
	struct op_script_function *function = op_new(struct op_script_function);

	function->references = 1;
	function->language = language;
	function->lines.first_line = first_line;
	op_replace_string(&function->name, name);
	op_replace_string(&function->file, file);
	return function;
}

static struct op_script_frame *add_frame(struct op_script_function *function, uint64_t position,
					 uint32_t line)
{
	struct op_script_frame *frame = op_new(struct op_script_frame);

	*frame = (struct op_script_frame){ function, .line = line };
	op_table_get(&function->frames, &position)->frame = frame;
	return frame;
}

struct op_script_frame *op_script_function_frame(struct op_script_function *function, uint32_t line)
{
	const struct op_frame_at_position *known =
		op_table_find(&function->frames, &(uint64_t){ line });

	return known ? known->frame : add_frame(function, line, line);
}

static struct op_script_frame *find_or_add_frame(struct op_script_functions *functions,
						 const struct op_script_slot *slot)
{
	const struct op_function_by_id *known = op_table_find(&functions->by_id, &slot->id);

	if (!known)
		return NULL;

	struct op_script_function *function = known->function;
	const struct op_frame_at_position *at_position =
		op_table_find(&function->frames, &(uint64_t){ slot->position });

	/* Bound the memory, since a process could report any number of positions. */
	if (at_position || functions->size >= 2 * LARGEST_SIZE)
		return at_position ? at_position->frame : NULL;
	function->size += FRAME_SIZE;
	functions->size += FRAME_SIZE;
	return add_frame(function, slot->position,
			 function->language->line_at(&function->lines, slot->position));
}

struct op_script_frame *op_script_functions_frame(struct op_script_functions *functions,
						  const struct op_script_slot *slot)
{
	struct op_recent_frame wanted = { .id = slot->id, .position = slot->position };
	size_t key_size = offsetof(struct op_recent_frame, frame);
	struct op_recent_frame *recent =
		&functions->recent[op_hash_key(&wanted, key_size) % OP_RECENT_FRAMES];

	if (!recent->frame || memcmp(recent, &wanted, key_size) != 0) {
		wanted.frame = find_or_add_frame(functions, slot);
		*recent = wanted;
	}
	return recent->frame;
}

void op_script_functions_sweep(struct op_script_functions *functions, uint64_t now)
{
	if (now < functions->swept_at + SWEEP_INTERVAL)
		return;
	functions->swept_at = now;
	memset(functions->recent, 0, sizeof(functions->recent));
	for (size_t i = functions->by_id.count; i-- > 0;) {
		struct op_function_by_id *known = &functions->by_id.items[i];

		if (known->defined_at + KEPT_FOR > now)
			continue;
		op_script_function_release(known->function);
		op_table_remove(&functions->by_id, known);
	}
	for (size_t i = functions->by_content.count; i-- > 0;) {
		struct op_function_by_content *shared = &functions->by_content.items[i];

		if (shared->function->references > 1)
			continue;
		functions->size -= shared->function->size;
		op_script_function_release(shared->function);
		op_table_remove(&functions->by_content, shared);
	}
}
