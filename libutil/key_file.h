/* Files of KEY=value lines, such as daemonrc. No shell ever reads them. */
#ifndef LIBUTIL_KEY_FILE_H
#define LIBUTIL_KEY_FILE_H

#include "libutil/text.h"

struct op_key_entry {
	char *key;
	char *value;
	unsigned line; /* 0 if it was not read from the file */
};

struct op_key_file {
	OP_VECTOR_FIELDS(struct op_key_entry);
	char *path;
};

/* A missing file reads as an empty one. */
int op_key_file_read(struct op_key_file *file, const char *path, struct op_error *err);
int op_key_file_write(const struct op_key_file *file, const char *path, struct op_error *err);
void op_key_file_deinit(struct op_key_file *file);

const char *op_key_file_get(const struct op_key_file *file, const char *key, const char *fallback);

/* A NULL value removes the key. */
void op_key_file_set(struct op_key_file *file, const char *key, const char *value);

#endif
