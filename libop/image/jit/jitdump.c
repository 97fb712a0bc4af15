#include "libop/agent/jitdump_format.h"
#include "libop/image/jit/jit_code.h"

/* V8 adds the size of an ELF header to each line's address. We detect it by its header padding. */
#define V8_PADDING 0xdeadbeef
enum { V8_LINE_SHIFT = 0x40, RECORD_ALIGNMENT = 8 };

struct live_code {
	uint64_t key; /* its address */
	size_t load; /* index plus one */
};

struct dump_reader {
	struct op_jit_code *code;
	OP_TABLE(struct live_code) live;
	bool has_times;
	uint64_t line_shift;
	uint64_t time;

	/* Line numbers that have been read, for a load record that is still to come. */
	uint64_t lines_address;
	size_t first_line;
	size_t line_count;
};

static struct op_jit_load *add_load(struct dump_reader *reader, uint64_t start, uint64_t size,
				    const char *name)
{
	/* Without usable timestamps, any two loads at one address make its name ambiguous. */
	struct op_jit_load *load =
		op_jit_code_add(reader->code, start, size,
				reader->has_times ? reader->time : OP_JIT_ANY_TIME, name);

	load->is_timed = true;
	op_table_get(&reader->live, &start)->load = name ? reader->code->loads.count : 0;
	return load;
}

static struct op_jit_load *live_at(const struct dump_reader *reader, uint64_t address)
{
	const struct live_code *live = op_table_find(&reader->live, &address);

	return live && live->load ? &reader->code->loads.items[live->load - 1] : NULL;
}

static void attach_lines(struct dump_reader *reader, struct op_jit_load *load)
{
	if (!load || load->start != reader->lines_address)
		return;
	load->first_line = reader->first_line;
	load->line_count = reader->line_count;
	reader->lines_address = 0;
}

static void read_lines(struct dump_reader *reader, struct op_cursor *body)
{
	struct op_jit_code *code = reader->code;
	struct op_jitdump_lines header;
	const char *file = "";

	op_cursor_copy(body, &header, sizeof(header));
	reader->lines_address = header.address;
	reader->first_line = code->lines.count;
	for (uint64_t i = 0; i < header.count && !body->failed; i++) {
		struct op_jitdump_line line;

		op_cursor_copy(body, &line, sizeof(line));

		const char *name = op_cursor_string(body);

		/* 0xff stands for the same file as before. */
		if (strcmp(name, "\xff") != 0)
			file = op_string_pool_keep(&code->strings, name);
		op_vector_push(
			&code->lines,
			((struct op_jit_line){ line.address - reader->line_shift - header.address,
					       file, line.line }));
	}
	/*
	 * Node 20 writes garbage for long file names, and NULs in it misalign the later fields.
	 * Drop the lines of a record that does not end where it should.
	 */
	if (body->failed || body->left >= RECORD_ALIGNMENT)
		code->lines.count = reader->first_line;
	reader->line_count = code->lines.count - reader->first_line;
}

static void read_load(struct dump_reader *reader, struct op_cursor *body)
{
	struct op_jitdump_load record;

	op_cursor_copy(body, &record, sizeof(record));

	const char *name = op_cursor_string(body);

	if (body->failed)
		return;

	struct op_jit_load *load = add_load(reader, record.address, record.size, name);

	attach_lines(reader, load);
	if (reader->code->wants_bytes && record.size && record.size <= body->left) {
		load->first_byte = reader->code->bytes.count + 1;
		op_buffer_append(&reader->code->bytes, body->at, (size_t)record.size);
	}
}

/* Unloads the code at "from", and loads it again at "to" unless that is 0. */
static void move_code(struct dump_reader *reader, uint64_t from, uint64_t to)
{
	const struct op_jit_load *live = live_at(reader, from);

	if (!live)
		return;

	struct op_jit_load old = *live;

	add_load(reader, from, old.end - old.start, NULL);
	if (!to)
		return;

	struct op_jit_load *moved = add_load(reader, to, old.end - old.start, old.name);

	moved->first_line = old.first_line;
	moved->line_count = old.line_count;
	moved->first_byte = old.first_byte;
}

static void read_record(struct dump_reader *reader, uint32_t type, struct op_cursor *body)
{
	struct op_jitdump_move move;

	switch (type) {
	case OP_JITDUMP_LOAD:
		read_load(reader, body);
		break;
	case OP_JITDUMP_MOVE:
		op_cursor_copy(body, &move, sizeof(move));
		move_code(reader, move.from, move.to);
		break;
	case OP_JITDUMP_UNLOAD:
		move_code(reader, op_cursor_native64(body), 0);
		break;
	case OP_JITDUMP_LINES:
		read_lines(reader, body);
		break;
	case OP_JITDUMP_LATE_LINES:
		read_lines(reader, body);
		attach_lines(reader, live_at(reader, reader->lines_address));
		break;
	default:
		break;
	}
}

void op_jitdump_parse(struct op_jit_code *code, struct op_cursor *file)
{
	struct dump_reader reader = { .code = code };
	struct op_jitdump_header header;
	struct op_jitdump_record record;

	op_cursor_copy(file, &header, sizeof(header));
	if (file->failed)
		return;
	if (header.magic != OP_JITDUMP_MAGIC || header.size < sizeof(header)) {
		code->is_damaged = true;
		return;
	}
	op_cursor_take(file, header.size - sizeof(header));
	code->machine = header.machine;
	reader.line_shift = header.padding == V8_PADDING ? V8_LINE_SHIFT : 0;
	reader.has_times = !(header.flags & OP_JITDUMP_CYCLE_TIMES);

	while (file->left >= sizeof(record)) {
		op_cursor_copy(file, &record, sizeof(record));
		if (record.size < sizeof(record)) {
			code->is_damaged = true;
			break;
		}

		const uint8_t *bytes = op_cursor_take(file, record.size - sizeof(record));
		struct op_cursor body = op_cursor_over(bytes, record.size - sizeof(record));

		if (!bytes)
			break;
		reader.time = record.time;
		read_record(&reader, record.type, &body);
		code->is_damaged |= body.failed;
	}
	op_table_deinit(&reader.live);
}
