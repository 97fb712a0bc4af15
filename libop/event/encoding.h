/* An event's encoding: the perf_event_attr type and config that select it on one PMU. */
#ifndef LIBOP_EVENT_ENCODING_H
#define LIBOP_EVENT_ENCODING_H

#include <stdbool.h>

#include "libop/event/cpu.h"

enum op_pmu_scope {
	OP_ALL_CORES,
	OP_SOME_CORES, /* one kind of core, of several */
	OP_UNCORE, /* counts for a whole package, not per task; opened on one of its CPUs */
};

enum { OP_CONFIG_WORDS = 3, OP_PMU_NAME_SIZE = 64 };

struct op_encoding {
	uint32_t type; /* perf_event_attr's type; the array holds its config, config1 and config2 */
	uint64_t config[OP_CONFIG_WORDS];
	enum op_pmu_scope scope;

	/* The PMU's sysfs name and the CPUs to open it on. Unused with OP_ALL_CORES. */
	char pmu[OP_PMU_NAME_SIZE];
	struct op_cpu_list cpus;
};

struct op_encodings {
	OP_VECTOR_FIELDS(struct op_encoding);
};

/* Adds a copy, and gives its address. */
struct op_encoding *op_encodings_add(struct op_encodings *list, const struct op_encoding *encoding);
void op_encodings_deinit(struct op_encodings *list);

/* The one to open on this CPU, or NULL if that kind of core lacks the event. */
const struct op_encoding *op_encoding_for_cpu(const struct op_encodings *list, int cpu);

/* "cpu_core (CPUs 0-7) and cpu_atom (CPUs 8-15)", or "" for all cores. The caller frees it. */
char *op_encodings_describe_cores(const struct op_encodings *list);

#endif
