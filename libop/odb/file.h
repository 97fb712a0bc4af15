/* Reads and writes OProfile's sample files: versions 0x11 to 0x13, in any byte order and ABI. */
#ifndef LIBOP_ODB_FILE_H
#define LIBOP_ODB_FILE_H

#include "libutil/text.h"

enum op_odb_field {
	OP_ODB_VERSION,
	OP_ODB_CPU_TYPE,
	OP_ODB_EVENT,
	OP_ODB_UNIT_MASK,
	OP_ODB_COUNT,
	OP_ODB_IS_KERNEL,
	OP_ODB_CPU_SPEED, /* the bits of a double, in MHz */
	OP_ODB_MTIME,
	OP_ODB_CALLEE_IS_KERNEL,
	OP_ODB_ANON_START,
	OP_ODB_CALLEE_ANON_START,
	OP_ODB_FIELDS,
};

enum { OP_ODB_OLDEST = 0x11, OP_ODB_NEWEST = 0x13 };

/* The offsets of the header's fields, which depend on the ABI of the machine that wrote it. */
struct op_odb_layout {
	uint32_t size; /* 0 if no layout is known */
	uint32_t offsets[OP_ODB_FIELDS];
};

/* Reads the layout from a session directory's "abi" file. */
int op_odb_layout_read(struct op_odb_layout *layout, const char *path, struct op_error *err);

struct op_odb_node {
	uint64_t key;
	uint32_t count;
};

struct op_odb_file {
	OP_VECTOR_FIELDS(struct op_odb_node); /* a key may be there more than once */
	uint64_t header[OP_ODB_FIELDS];
	bool is_native;
};

/* The layout that the "abi" file gives is tried first, and then the usual ones. */
int op_odb_file_parse(struct op_odb_file *file, const void *bytes, size_t size,
		      const struct op_odb_layout *given, struct op_error *err);
int op_odb_file_read(struct op_odb_file *file, int dir_fd, const char *path,
		     const struct op_odb_layout *given, struct op_error *err);

/* Encodes the file in this machine's layout and byte order, keeping its version. */
void op_odb_file_encode(const struct op_odb_file *file, struct op_buffer *bytes);

#endif
