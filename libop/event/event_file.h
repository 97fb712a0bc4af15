/* Reads a CPU type's events and unit_masks files. doc/formats.md has the grammar. */
#ifndef LIBOP_EVENT_EVENT_FILE_H
#define LIBOP_EVENT_EVENT_FILE_H

#include "libop/event/description.h"
#include "libop/event/tree.h"

/*
 * Adds the events of the CPU type and of its includes, each name once. If a later line gives a name
 * a different code, it is ignored and a warning is added to remarks.
 */
int op_read_event_files(const struct op_event_tree *tree, const char *cpu_type,
			struct op_string_pool *strings, struct op_descriptions *events,
			struct op_words *remarks, struct op_error *err);

#endif
