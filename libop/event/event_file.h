/* Reads a CPU type's events and unit_masks files. doc/event-files.md has the grammar. */
#ifndef LIBOP_EVENT_EVENT_FILE_H
#define LIBOP_EVENT_EVENT_FILE_H

#include "libop/event/description.h"
#include "libop/event/tree.h"

/*
 * Adds the events of the type and of all that it includes, each name once. A later line that
 * gives a name another code is left out, with a sentence in remarks.
 */
int op_read_event_files(const struct op_event_tree *tree, const char *cpu_type,
			struct op_string_pool *strings, struct op_descriptions *events,
			struct op_words *remarks, struct op_error *err);

#endif
