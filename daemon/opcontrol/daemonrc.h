/* opcontrol's saved settings: KEY=value lines in ~/.oprofile/daemonrc. No shell ever reads them. */
#ifndef DAEMON_OPCONTROL_DAEMONRC_H
#define DAEMON_OPCONTROL_DAEMONRC_H

#include "libutil/text.h"

struct op_rc_entry {
	char *key;
	char *value;
	unsigned line; /* 0 if it was not read from the file */
};

struct op_daemonrc {
	OP_VECTOR_FIELDS(struct op_rc_entry);
	char *path;
};

/* "daemonrc" or "daemonrc_new" in the user's ~/.oprofile. The caller frees the result. */
char *op_daemonrc_path(const char *name);

/* A missing file reads as an empty one. */
int op_daemonrc_read(struct op_daemonrc *rc, const char *path, struct op_error *err);
int op_daemonrc_write(const struct op_daemonrc *rc, const char *path, struct op_error *err);
void op_daemonrc_deinit(struct op_daemonrc *rc);

/* NULL if it is unset or empty. */
const struct op_rc_entry *op_daemonrc_find(const struct op_daemonrc *rc, const char *key);
const char *op_daemonrc_get(const struct op_daemonrc *rc, const char *key, const char *fallback);

/* A NULL value removes the key. */
void op_daemonrc_set(struct op_daemonrc *rc, const char *key, const char *value);

#endif
