#include "libop/unwind/code/text.h"

#include <stddef.h>
#include <unistd.h>

#include "libutil/units.h"

/* Chunks overlap, so that an instruction, or a table that follows it, lies within one. */
enum { OVERLAP = 1024, MOST_WANTED = 16 };

#define LARGEST_TEXT (16 * OP_MIB)

/* These limit a lookup to a few milliseconds, and to a quarter of the code that can be cached. */
enum { MOST_EFFORT = 128 * 1024, EFFORT_FOR_CHUNK = 1024 };

void op_text_allow_effort(struct op_text *text)
{
	text->effort_left = MOST_EFFORT;
	text->lookup_count++;
}

static void drop_chunks(struct op_text *text)
{
	op_each (chunk, &text->chunks)
		op_buffer_deinit(&chunk->bytes);
	op_table_deinit(&text->chunks);
	text->size = 0;
}

void op_text_deinit(struct op_text *text)
{
	drop_chunks(text);
	op_text_chunks_deinit(&text->wanted);
	op_symtab_deinit(&text->layout);
}

const struct op_code_segment *op_text_segment(const struct op_text *text, uint64_t address)
{
	return op_symtab_segment(&text->layout, address);
}

static void want(struct op_text *text, uint64_t key)
{
	text->misses++;
	op_each (chunk, &text->wanted) {
		if (chunk->key == key)
			return;
	}
	if (text->wanted.count < MOST_WANTED)
		op_vector_add(&text->wanted)->key = key;
}

struct op_cursor op_text_at(struct op_text *text, uint64_t address)
{
	const struct op_code_segment *segment = op_text_segment(text, address);

	if (!segment) {
		struct op_cursor rest = text->whole;

		op_cursor_take(&rest, address - text->whole_address);
		return op_cursor_over(rest.at, rest.left);
	}

	uint64_t into_segment = address - segment->address;
	size_t into_chunk = (size_t)((segment->offset + into_segment) % OP_TEXT_CHUNK_SIZE);
	uint64_t key = segment->offset + into_segment - into_chunk;
	struct op_text_chunk *chunk = op_table_find(&text->chunks, &key);

	if (!chunk)
		want(text, key);
	if (!chunk || into_chunk >= chunk->bytes.count)
		return op_cursor_over(NULL, 0);
	if (chunk->last_lookup != text->lookup_count)
		text->effort_left -= EFFORT_FOR_CHUNK;
	chunk->last_lookup = text->lookup_count;
	return op_cursor_over(
		chunk->bytes.items + into_chunk,
		(size_t)OP_MIN(chunk->bytes.count - into_chunk, segment->size - into_segment));
}

bool op_text_decode(struct op_text *text, uint64_t address,
		    struct op_decoded_instruction *instruction)
{
	struct op_cursor bytes = op_text_at(text, op_plain_address(text->arch, address));

	memset(instruction, 0, offsetof(struct op_decoded_instruction, effects));
	return bytes.left && text->arch->decode(bytes, address, instruction);
}

void op_text_chunks_read(struct op_text_chunks *chunks, int fd)
{
	uint8_t bytes[OP_TEXT_CHUNK_SIZE + OVERLAP];

	op_each (chunk, chunks) {
		ssize_t size = pread(fd, bytes, sizeof(bytes), (off_t)chunk->key);

		if (size > 0)
			op_buffer_append(&chunk->bytes, bytes, (size_t)size);
	}
}

void op_text_chunks_deinit(struct op_text_chunks *chunks)
{
	op_each (chunk, chunks)
		op_buffer_deinit(&chunk->bytes);
	op_vector_deinit(chunks);
}

void op_text_add(struct op_text *text, struct op_text_chunks *chunks)
{
	/*
	 * The results derived from the old chunks are cached elsewhere, so they can all be dropped.
	 */
	if (text->size > LARGEST_TEXT)
		drop_chunks(text);
	op_each (chunk, chunks) {
		struct op_text_chunk *place = op_table_get(&text->chunks, &chunk->key);

		op_buffer_deinit(&place->bytes);
		*place = *chunk;
		text->size += chunk->bytes.count;
	}
	op_vector_deinit(chunks);
}
