/* The framing of every file in a session: a header, then typed, checksummed blocks. */
#ifndef LIBOP_SESSION_FORMAT_BLOCK_H
#define LIBOP_SESSION_FORMAT_BLOCK_H

#include "libutil/buffer.h"
#include "libutil/cursor.h"

enum {
	OP_FORMAT_VERSION = 1,
	OP_FILE_HEADER_SIZE = 12,
	OP_BLOCK_HEADER_SIZE = 12,
	OP_MAX_BLOCK_SIZE = 256 * 1024 * 1024,
};

enum op_file_kind {
	OP_FILE_MANIFEST = 1,
	OP_FILE_INDEX = 2,
	OP_FILE_STACKS = 3,
	OP_FILE_SAMPLES = 4,
	OP_FILE_SYMBOLS = 5,
	OP_FILE_JIT = 6,
};

enum op_block_type {
	OP_BLOCK_SESSION = 1,
	OP_BLOCK_RUN = 2,
	OP_BLOCK_SEGMENTS = 3,
	OP_BLOCK_STRINGS = 4,
	OP_BLOCK_IMAGES = 5,
	OP_BLOCK_CONTEXTS = 6,
	OP_BLOCK_WINDOW = 7,
	OP_BLOCK_NODES = 8,
	OP_BLOCK_ENTRIES = 9,
	OP_BLOCK_SYMBOL_INDEX = 10,
	OP_BLOCK_SYMBOLS = 11,
	OP_BLOCK_JIT_PIECE = 12,
	OP_BLOCK_TYPE_END,
};

void op_put_file_header(struct op_buffer *file, enum op_file_kind kind);

/* Appends a required block, compressed if that makes it smaller, and empties the payload. */
void op_put_block(struct op_buffer *file, enum op_block_type type, struct op_buffer *payload);

/* It fails as UNSUPPORTED if a later opscope wrote the file. */
int op_check_file_header(struct op_cursor *file, enum op_file_kind kind, struct op_error *err);

struct op_block_reader {
	struct op_cursor input;
	unsigned damaged; /* stretches of bad bytes skipped so far */
	uint64_t searched; /* bytes checksummed while looking for the end of damage */
	struct op_buffer inflated;

	/* The current block. The payload lasts until the next call. */
	enum op_block_type type;
	struct op_cursor payload;
};

/*
 * 1 with the next block, 0 at the end, or -1 (UNSUPPORTED) at a required block of an unknown type.
 * A block cut short by the end of the input is one still being written: it is not damage.
 */
int op_block_next(struct op_block_reader *reader, struct op_error *err);
void op_block_reader_deinit(struct op_block_reader *reader);
#define auto_block_reader op_auto(op_block_reader_deinit)

/* Reads a whole file into content, checks its header and points the reader at its blocks. */
int op_block_read_file(int dir_fd, const char *name, enum op_file_kind kind,
		       struct op_buffer *content, struct op_block_reader *reader,
		       struct op_error *err);

/*
 * Reads the block at an offset of an open file into content, and leaves it current in the reader.
 * Fails unless it is whole and of this type.
 */
int op_block_read_at(int fd, uint64_t offset, enum op_block_type type, struct op_buffer *content,
		     struct op_block_reader *reader, struct op_error *err);

/* Gives -1. It counts as damage if what has this name cannot be one of a session's files. */
int op_fail_to_read_file(struct op_error *err, int code, const char *name);

#endif
