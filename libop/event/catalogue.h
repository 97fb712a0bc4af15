/* The catalogue of all named events, merged from our event files, sysfs and libpfm4. */
#ifndef LIBOP_EVENT_CATALOGUE_H
#define LIBOP_EVENT_CATALOGUE_H

#include "libop/event/cpu_type.h"
#include "libop/event/description.h"
#include "libop/event/pmu.h"

/* One kind of CPU core, with its own PMU. Hybrid and big.LITTLE machines have several. */
struct op_core_kind {
	struct op_cpu_type type;
	const char *files; /* the directory that its events were read from */
	struct op_pmu pmu; /* a borrowed copy, or a default if sysfs lists no core PMU */
	bool uses_libpfm;
	const char *libpfm_name; /* libpfm4's table, or NULL to let it detect the CPU */
	struct op_descriptions events;
};

struct op_catalogue {
	OP_VECTOR(struct op_core_kind) kinds; /* at least one */
	struct op_descriptions others; /* events of non-core PMUs, named PMU/EVENT/ */
	struct op_pmus pmus;
	struct op_cpu_list online; /* empty if the catalogue was loaded by CPU type */
	struct op_words remarks; /* warnings about flaws in the event files */
	const char *root; /* as it was given; NULL if the catalogue was loaded by CPU type */
	bool is_this_machine;
	bool is_complete;

	/* Private. */
	struct op_event_tree tree;
	struct op_cpu_types types;
	struct op_string_pool strings;
};

/*
 * Both read only the event files, which is quick. "root" is "" except in tests. A CPU type is a
 * directory or OProfile's number for it.
 */
int op_catalogue_load(struct op_catalogue *catalogue, const char *root, struct op_error *err);
int op_catalogue_load_type(struct op_catalogue *catalogue, const char *cpu_type,
			   struct op_error *err);

/* Adds the events of sysfs and libpfm4. This invalidates pointers to descriptions. */
void op_catalogue_complete(struct op_catalogue *catalogue);

/* Safe after a failed load. */
void op_catalogue_deinit(struct op_catalogue *catalogue);
#define auto_catalogue op_auto(op_catalogue_deinit)

/* Returns the names of the kinds of core, joined by " + ". The caller frees the result. */
char *op_catalogue_cpu_name(const struct op_catalogue *catalogue);

/* Returns the number of general-purpose counters, which is a guess if the CPU is unknown. */
unsigned op_catalogue_counters(const struct op_catalogue *catalogue);

/* Searches each kind of core in turn, then the non-core PMUs. Returns NULL if none has it. */
const struct op_event_description *op_catalogue_find(const struct op_catalogue *catalogue,
						     const char *name);

/* Reports an unknown event name, suggesting similar ones. Always returns -1. */
int op_catalogue_refuse_name(const struct op_catalogue *catalogue, const char *name,
			     struct op_error *err);

#endif
