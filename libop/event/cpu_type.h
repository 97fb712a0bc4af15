/* The table events/cpus, which maps a CPU's identification to its name and its event files. */
#ifndef LIBOP_EVENT_CPU_TYPE_H
#define LIBOP_EVENT_CPU_TYPE_H

#include "libop/event/cpu.h"
#include "libop/event/tree.h"
#include "libutil/string_pool.h"

#define OP_GENERIC_CPU_TYPE "generic"

enum { OP_NO_TYPE_ID = -1 };

struct op_cpu_type {
	const char *directory; /* "arm/armv7-ca7" */
	const char *name;
	int id; /* its number in OProfile's sample files of version 0x13 and later */
	int old_id; /* its number in earlier versions */
	unsigned counters; /* 0 if unknown */
	const char *default_event;
	uint64_t default_mask;
	const char *libpfm_name; /* or NULL */
};

/* One line of the table. The lists are kept as unparsed text, and NULL matches anything. */
struct op_cpu_rule {
	struct op_cpu_type type;
	const char *architecture;
	const char *vendors;
	const char *families;
	const char *models;
	const char *pmu; /* the sysfs PMU that libpfm_name applies to, or NULL */
};

struct op_cpu_types {
	OP_VECTOR_FIELDS(struct op_cpu_rule);
	struct op_string_pool strings;
};

/* The user's table, if there is one, comes before ours. */
int op_cpu_types_load(struct op_cpu_types *types, const struct op_event_tree *tree,
		      struct op_error *err);
void op_cpu_types_deinit(struct op_cpu_types *types);

/* These give NULL if there is none. */
const struct op_cpu_type *op_cpu_type_by_directory(const struct op_cpu_types *types,
						   const char *directory);
const struct op_cpu_type *op_cpu_type_by_id(const struct op_cpu_types *types, int id, bool is_old);

/* An unknown architecture gives the generic type. */
const struct op_cpu_type *op_cpu_type_of(const struct op_cpu_types *types,
					 const struct op_cpu_id *id);

/* libpfm4's name for the kind of core that has this PMU in sysfs, or NULL. */
const char *op_cpu_type_libpfm_table(const struct op_cpu_types *types, const struct op_cpu_id *id,
				     const char *pmu);

/* The directory of the first matching type that has event files. */
const char *op_cpu_type_files(const struct op_cpu_types *types, const struct op_event_tree *tree,
			      const struct op_cpu_id *id);

/* Returns the id of an example CPU of this type. Its architecture is "" if none is listed. */
struct op_cpu_id op_cpu_type_example(const struct op_cpu_types *types,
				     const struct op_cpu_type *type);

#endif
