/* The directories of event files, and the line format that their files share. */
#ifndef LIBOP_EVENT_TREE_H
#define LIBOP_EVENT_TREE_H

#include "libutil/text.h"

struct op_event_tree {
	char *users; /* $OPROFILE_EVENTS_DIR, or NULL */
	char *ours; /* beside the program, else where it was installed */
};

int op_event_tree_init(struct op_event_tree *tree, struct op_error *err);
void op_event_tree_deinit(struct op_event_tree *tree);

/* The root that has this CPU type's directory, the user's first; or NULL. */
const char *op_event_tree_root_of(const struct op_event_tree *tree, const char *cpu_type);

bool op_has_event_file(const char *root, const char *directory, const char *name);

typedef int op_line_handler(void *context, char *line, struct op_error *err);

/* Calls handle for each line that is not blank or a comment. Errors are prefixed by FILE:LINE. */
int op_read_event_lines(const char *path, op_line_handler *handle, void *context,
			struct op_error *err);

typedef int op_tag_handler(void *context, int tag, char *value, struct op_error *err);

/*
 * Reads "TAG:VALUE ... : TEXT", giving the handler each tag's index in tags, which ends with NULL.
 * Returns the text, which may be empty, or NULL on an error.
 */
const char *op_parse_tags(char *line, const char *const tags[], op_tag_handler *handle,
			  void *context, struct op_error *err);

/* Parses an event code or a unit mask. Values above 9 need "0x", or the base would be ambiguous. */
int op_parse_code(const char *text, uint64_t *code, struct op_error *err);

#endif
