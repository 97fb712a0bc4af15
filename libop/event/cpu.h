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

/* A CPU's identification from /proc/cpuinfo. Missing fields are empty or 0. */
struct op_cpu_id {
	char architecture[16]; /* "x86", "arm" or "riscv", of either word size */
	char vendor[32]; /* on ARM, the implementer's number */
	uint64_t family; /* on ARM, the architecture's version */
	uint64_t model; /* on ARM, the part */
	uint64_t stepping; /* only on x86 */
};

struct op_cpu_id op_cpu_read_id(const char *root, int cpu);

/* The architectural PMU, from CPUID leaf 0xa. All zero on CPUs other than Intel's. */
struct op_cpu_counters {
	unsigned count;
	uint32_t absent_events;
};

struct op_cpu_counters op_cpu_describe_counters(void);

/* CPU numbers. They may have gaps. */
struct op_cpu_list {
	OP_VECTOR_FIELDS(int);
};

bool op_cpu_list_contains(const struct op_cpu_list *cpus, int cpu);

/* Parses a list such as "0,2-5". */
int op_cpu_list_parse(const char *text, struct op_cpu_list *cpus, struct op_error *err);

/* Formats a list in the same syntax. The caller frees the result. */
char *op_cpu_list_show(const struct op_cpu_list *cpus);

/* which is "online" or "present". */
int op_cpu_list_read(const char *root, const char *which, struct op_cpu_list *cpus,
		     struct op_error *err);

#endif
