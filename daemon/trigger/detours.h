/* Where displaced instructions came from, so that a sample in a detour counts for its function. */
#ifndef DAEMON_TRIGGER_DETOURS_H
#define DAEMON_TRIGGER_DETOURS_H

#include "daemon/source/record.h"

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
	OP_VECTOR(uint64_t) registers;
	OP_VECTOR(uint64_t) chain;
};

void op_detours_add(struct op_detours *detours, pid_t pid, uint64_t place, uint64_t origin);
void op_detours_deinit(struct op_detours *detours);

/* Afterwards the sample may point into detours, until the next call. */
void op_detours_correct(struct op_detours *detours, pid_t pid, size_t register_count,
			struct op_sample *sample);

#endif
