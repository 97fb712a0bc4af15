/*
 * The machine code of one image. Little of it is ever needed, and the thread that needs it may not
 * wait for a disk. So it is held in chunks, and one that is missing is noted for another thread to
 * read.
 */
#ifndef LIBOP_UNWIND_CODE_TEXT_H
#define LIBOP_UNWIND_CODE_TEXT_H

#include "libop/image/symtab.h"
#include "libop/unwind/arch/arch.h"
#include "libutil/table.h"

enum { OP_TEXT_CHUNK_SIZE = 32 * 1024 };

struct op_text_chunk {
	uint64_t key; /* its offset in the file */
	struct op_buffer bytes; /* empty if it could not be read */
	uint64_t last_lookup; /* the last lookup that used it */
};

struct op_text_chunks {
	OP_VECTOR_FIELDS(struct op_text_chunk);
};

struct op_text {
	const struct op_unwind_arch *arch;
	struct op_symtab layout; /* only its segments */
	OP_TABLE(struct op_text_chunk) chunks;
	size_t size; /* of those, in bytes */

	/* For JIT code that is entirely in memory, this replaces the chunks. It is borrowed. */
	struct op_cursor whole;
	uint64_t whole_address;

	/*
	 * Counts the accesses to missing chunks. A result is invalid if this grew while it was
	 * computed.
	 */
	size_t misses;
	struct op_text_chunks wanted;

	/* How many more instructions the searches of the current lookup may visit. */
	int64_t effort_left;
	uint64_t lookup_count; /* counts the calls of op_text_allow_effort */
};

/* Starts a lookup with a full budget. Searches give up when that is spent. */
void op_text_allow_effort(struct op_text *text);

void op_text_deinit(struct op_text *text);

/* The segment that holds the address, or NULL. */
const struct op_code_segment *op_text_segment(const struct op_text *text, uint64_t address);

/* Returns at least 1 KB, unless the code ends sooner, has not been read yet, or cannot be read. */
struct op_cursor op_text_at(struct op_text *text, uint64_t address);

bool op_text_decode(struct op_text *text, uint64_t address,
		    struct op_decoded_instruction *instruction);

/* Fills in chunks that were wanted. It touches nothing else, so any thread may call it. */
void op_text_chunks_read(struct op_text_chunks *chunks, int fd);
void op_text_chunks_deinit(struct op_text_chunks *chunks);

/* Takes over the chunks, whether or not they could be read. */
void op_text_add(struct op_text *text, struct op_text_chunks *chunks);

#endif
