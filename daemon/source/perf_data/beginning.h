/* The machine as it was when a recording began. perf describes it in records that have no time. */
#ifndef DAEMON_SOURCE_PERF_DATA_BEGINNING_H
#define DAEMON_SOURCE_PERF_DATA_BEGINNING_H

#include "daemon/host/host.h"
#include "daemon/source/record.h"
#include "libutil/table.h"

#define OP_PERF_KERNEL_NAME "[kernel.kallsyms]"

struct op_known_process {
	int64_t key; /* its pid */
	struct op_process_snapshot snapshot;
};

/* All zeros is an empty one. */
struct op_perf_beginning {
	OP_TABLE(struct op_known_process) processes;
	struct op_host_modules modules;

	/* perf gives the address of one symbol, "_text" or "_stext". It is 0 if that was hidden. */
	char *kernel_symbol;
	uint64_t kernel_address;
	uint64_t kernel_end;
	struct op_image_id kernel_id; /* if its mapping had one */
};

/* Returns false if the record is not of a kind that belongs here. */
bool op_perf_beginning_add(struct op_perf_beginning *beginning, const struct op_record *record,
			   bool is_of_kernel);

/* Call this after the last record. */
void op_perf_beginning_finish(struct op_perf_beginning *beginning);
void op_perf_beginning_deinit(struct op_perf_beginning *beginning);

/* perf does not say which mapping is the main program, so this guesses from the path. */
bool op_may_be_program(const char *path);

#endif
