/* What /proc and /sys say about the CPUs. "root" is "" except in tests. */
#ifndef LIBOP_EVENT_CPU_H
#define LIBOP_EVENT_CPU_H

#include <stdbool.h>
#include <stdint.h>

#include "libutil/vector.h"

struct op_cpu_info {
	char name[128];
	uint64_t khz; /* 0 if unknown */
};

struct op_cpu_info op_cpu_identify(const char *root);

/* CPU numbers. They may have gaps. */
struct op_cpu_list {
	OP_VECTOR_FIELDS(int);
};

bool op_cpu_list_contains(const struct op_cpu_list *cpus, int cpu);

/* "0,2-5" */
int op_cpu_list_parse(const char *text, struct op_cpu_list *cpus, struct op_error *err);

/* In the same form. The caller frees it. */
char *op_cpu_list_show(const struct op_cpu_list *cpus);

/* which is "online" or "present". */
int op_cpu_list_read(const char *root, const char *which, struct op_cpu_list *cpus,
		     struct op_error *err);

#endif
