/* All the events that have names, each once: from our files, from sysfs and from libpfm4. */
#ifndef LIBOP_EVENT_CATALOGUE_H
#define LIBOP_EVENT_CATALOGUE_H

#include "libop/event/cpu_type.h"
#include "libop/event/description.h"
#include "libop/event/pmu.h"

/* Hybrid and big.LITTLE machines have several. */
struct op_core_kind {
	struct op_cpu_type type;
	const char *files; /* the directory that its events were read from */
	struct op_pmu pmu; /* it owns nothing; made up if sysfs has none */
	bool uses_libpfm;
	const char *libpfm_name; /* or NULL to let it detect the CPU */
	struct op_descriptions events;
};

struct op_catalogue {
	OP_VECTOR(struct op_core_kind) kinds; /* at least one */
	struct op_descriptions others; /* of the PMUs outside the cores, named PMU/EVENT/ */
	struct op_pmus pmus;
	struct op_cpu_list online; /* empty unless it describes a machine */
	struct op_words remarks; /* on flaws in the files that were worked around */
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

/* Adds the events of sysfs and libpfm4. This moves the descriptions. */
void op_catalogue_complete(struct op_catalogue *catalogue);

/* Safe after a failed load. */
void op_catalogue_deinit(struct op_catalogue *catalogue);
#define auto_catalogue op_auto(op_catalogue_deinit)

/* The names of its kinds of core. The caller frees the result. */
char *op_catalogue_cpu_name(const struct op_catalogue *catalogue);

/* Its general-purpose counters; a guess if the CPU is unknown. */
unsigned op_catalogue_counters(const struct op_catalogue *catalogue);

/* In the first kind of core that has it, else among the others; or NULL. */
const struct op_event_description *op_catalogue_find(const struct op_catalogue *catalogue,
						     const char *name);

/* Returns -1, with an error that offers the nearest names. */
int op_catalogue_refuse_name(const struct op_catalogue *catalogue, const char *name,
			     struct op_error *err);

#endif
