/* The framing of every file in a session: a header, then typed, checksummed blocks. */
#ifndef LIBOP_SESSION_FORMAT_BLOCK_H
#define LIBOP_SESSION_FORMAT_BLOCK_H

#include "libutil/buffer.h"
#include "libutil/cursor.h"

enum {
	OP_FORMAT_VERSION = 2,
	OP_FILE_HEADER_SIZE = 12,
	OP_BLOCK_HEADER_SIZE = 12,
	OP_MAX_BLOCK_SIZE = 256 * 1024 * 1024,
};

enum op_file_kind {
	OP_FILE_MANIFEST = 1,
	OP_FILE_INDEX = 2,
	OP_FILE_NODES = 3,
	OP_FILE_SAMPLES = 4,
	OP_FILE_SYMBOLS = 5,
	OP_FILE_JIT = 6,
	OP_FILE_LEAVES = 7,
	OP_FILE_LINKS = 8,
};

enum op_block_type {
	OP_BLOCK_SESSION = 1,
	OP_BLOCK_RUN = 2,
	OP_BLOCK_SEGMENTS = 3,
	OP_BLOCK_VERSION_1_STRINGS = 4,
	OP_BLOCK_VERSION_1_IMAGES = 5,
	OP_BLOCK_VERSION_1_CONTEXTS = 6,
	OP_BLOCK_WINDOW = 7,
	OP_BLOCK_NODES = 8,
	OP_BLOCK_ENTRIES = 9,
	OP_BLOCK_SYMBOL_INDEX = 10,
	OP_BLOCK_SYMBOLS = 11,
	OP_BLOCK_JIT_PIECE = 12,
	OP_BLOCK_STRINGS = 13,
	OP_BLOCK_IMAGES = 14,
	OP_BLOCK_ATTRIBUTES = 15,
	OP_BLOCK_CONTEXTS = 16,
	OP_BLOCK_LEAVES = 17,
	OP_BLOCK_LINKS = 18,
	OP_BLOCK_TOTALS = 19,
	OP_BLOCK_TYPE_END,
};

void op_put_file_header(struct op_buffer *file, enum op_file_kind kind);

/* Appends a required block, compressed if that makes it smaller, and empties the payload. */
void op_put_block(struct op_buffer *file, enum op_block_type type, struct op_buffer *payload);

/* The same for a block that a reader skips if it does not know the type. */
void op_put_optional_block(struct op_buffer *file, enum op_block_type type,
			   struct op_buffer *payload);

/* Fails as UNSUPPORTED if the file has a later format version. */
int op_check_file_header(struct op_cursor *file, enum op_file_kind kind, struct op_error *err);

struct op_block_reader {
	struct op_cursor input;
	unsigned damaged; /* how many runs of bad bytes or malformed blocks it has passed */
	bool has_unknown_data; /* it has skipped an optional block, or the end of a payload */
	uint64_t searched; /* how many bytes it has checksummed while looking for a good block */
	struct op_buffer inflated;

	/* The current block. The payload is valid until the next call. */
	enum op_block_type type;
	struct op_cursor payload;
};

/*
 * Returns 1 with the next block and 0 at the end. It fails as UNSUPPORTED at a required block of an
 * unknown type. A block cut short by the end of the input is still being written, and is no damage.
 */
int op_block_next(struct op_block_reader *reader, struct op_error *err);

/* Call after decoding a block. It notes whether the payload was malformed or has bytes left. */
void op_block_end(struct op_block_reader *reader);
void op_block_reader_deinit(struct op_block_reader *reader);
#define auto_block_reader op_auto(op_block_reader_deinit)

/*
 * Call after decoding a record of a payload. If the record was malformed, it fails the payload and
 * returns false. If bytes are left in it, it sets *has_unknown_data.
 */
bool op_end_record(const struct op_cursor *record, struct op_cursor *payload,
		   bool *has_unknown_data);

/* Reads a whole file into content, checks its header and points the reader at its blocks. */
int op_block_read_file(int dir_fd, const char *name, enum op_file_kind kind,
		       struct op_buffer *content, struct op_block_reader *reader,
		       struct op_error *err);

/*
 * Reads the block at an offset of an open file into content, and makes it the reader's current one.
 * Fails unless the block is complete and of this type.
 */
int op_block_read_at(int fd, uint64_t offset, enum op_block_type type, struct op_buffer *content,
		     struct op_block_reader *reader, struct op_error *err);

/* Returns -1. The error is DAMAGED if code shows that this cannot be a session's file at all. */
int op_fail_to_read_file(struct op_error *err, int code, const char *name);

/*
 * Returns -1, as UNSUPPORTED. Readers skip the optional blocks, fields and columns that a later
 * version has added. Whatever would write the data anew must fail with this, or it would drop them.
 */
int op_fail_as_unknown_data(struct op_error *err);

#endif
