/* Where displaced instructions came from, so that a sample in a detour counts for its function. */
#ifndef DAEMON_TRIGGER_DETOURS_H
#define DAEMON_TRIGGER_DETOURS_H

#include "daemon/source/record.h"
#include "libutil/table.h"

struct op_detour {
	struct op_detour_key {
		uint64_t pid;
		uint64_t place;
	} key;
	uint64_t origin;
};

/* All zeros is empty. */
struct op_detours {
	OP_TABLE(struct op_detour) table;
	struct op_user_registers registers;
	OP_VECTOR(uint64_t) chain;
};

void op_detours_add(struct op_detours *detours, pid_t pid, uint64_t place, uint64_t origin);
void op_detours_deinit(struct op_detours *detours);

/* An op_sample_corrector. The sample may then point into the detours, until the next call. */
void op_detours_correct(void *context, int32_t pid, struct op_sample *sample);

#endif
