/* The PMUs that sysfs describes, and their terms, such as "event=0x3c,umask=1". */
#ifndef LIBOP_EVENT_PMU_H
#define LIBOP_EVENT_PMU_H

#include "libop/event/encoding.h"
#include "libutil/text.h"

enum op_pmu_role { OP_PMU_CORE, OP_PMU_UNCORE, OP_PMU_OTHER };

/* The bit layout to assume for a core PMU that has no format directory in sysfs. */
enum op_built_in_format { OP_FORMAT_PLAIN, OP_FORMAT_INTEL, OP_FORMAT_AMD };

struct op_pmu {
	char name[OP_PMU_NAME_SIZE];
	char *directory; /* or NULL */
	enum op_built_in_format format;
	uint32_t type;
	enum op_pmu_role role;
	struct op_cpu_list cpus; /* empty if sysfs does not list them */
};

struct op_pmus {
	OP_VECTOR_FIELDS(struct op_pmu);
};

/* In order of name. "root" is "" except in tests. */
void op_pmus_read(const char *root, struct op_pmus *pmus);
void op_pmus_deinit(struct op_pmus *pmus);

/* Adds the names of its events, in order. */
void op_pmu_list_events(const struct op_pmu *pmu, struct op_words *names);

/* Reads events/NAME plus suffix ("", ".unit" or ".scale"), or returns NULL. The caller frees it. */
char *op_pmu_read_event(const struct op_pmu *pmu, const char *name, const char *suffix);

bool op_pmu_has_term(const struct op_pmu *pmu, const char *term);

/* Replaces the term's bits in config. */
int op_pmu_set_term(const struct op_pmu *pmu, const char *term, uint64_t value,
		    uint64_t config[OP_CONFIG_WORDS], struct op_error *err);

/* Takes "TERM=VALUE", or "TERM" for the value 1. */
int op_pmu_apply_term(const struct op_pmu *pmu, const char *text, uint64_t config[OP_CONFIG_WORDS],
		      struct op_error *err);

/* Applies the terms of a sysfs event. Any that sysfs leaves open, as "TERM=?", must be in given. */
int op_pmu_apply_event(const struct op_pmu *pmu, const char *name, const struct op_words *given,
		       uint64_t config[OP_CONFIG_WORDS], struct op_error *err);

#endif
