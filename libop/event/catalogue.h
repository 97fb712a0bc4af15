/* The events that have names, read from description files. doc/events.md has their grammar. */
#ifndef LIBOP_EVENT_CATALOGUE_H
#define LIBOP_EVENT_CATALOGUE_H

#include "libutil/text.h"

struct op_event_description {
	char *name;
	struct op_words aliases;
	char *description;
	uint32_t type;
	uint64_t code;
	uint64_t minimum;
};

struct op_catalogue {
	OP_VECTOR_FIELDS(struct op_event_description);
};

/* From $OPROFILE_EVENTS_DIR, else from beside the program, else from where it was installed. */
int op_catalogue_load(struct op_catalogue *catalogue, struct op_error *err);

/* Reads ROOT/CPU_TYPE/events and all that it includes. */
int op_catalogue_load_from(struct op_catalogue *catalogue, const char *root, const char *cpu_type,
			   struct op_error *err);
void op_catalogue_deinit(struct op_catalogue *catalogue);

/* Sets *spelling to the name or alias that matched. On NULL, err offers the nearest names. */
const struct op_event_description *op_catalogue_find(const struct op_catalogue *catalogue,
						     const char *name, const char **spelling,
						     struct op_error *err);

void op_catalogue_print(const struct op_catalogue *catalogue, const char *cpu_name, FILE *out);

#endif
