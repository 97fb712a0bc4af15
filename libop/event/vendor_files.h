/* Finds the vendors' JSON files for a CPU, in a tree as perf or Intel publishes it. */
#ifndef LIBOP_EVENT_VENDOR_FILES_H
#define LIBOP_EVENT_VENDOR_FILES_H

#include "libop/event/cpu.h"
#include "libutil/text.h"

/* Their paths. All zeros is none. */
struct op_vendor_files {
	struct op_words lists;
	struct op_words standards; /* define the events that ARM's lists only refer to */
};

/*
 * The directory's mapfile.csv chooses among them. If it has none, all of its JSON files are taken.
 * pmu is the sysfs name of the core's PMU. If a mapfile lacks the CPU, that is added to remarks.
 */
int op_vendor_files_find(struct op_vendor_files *files, const char *directory,
			 const struct op_cpu_id *id, const char *pmu, struct op_words *remarks,
			 struct op_error *err);
void op_vendor_files_deinit(struct op_vendor_files *files);

#endif
