/* A list of the ids of processes or threads. */
#ifndef DAEMON_COMMON_PIDS_H
#define DAEMON_COMMON_PIDS_H

#include <stdint.h>

#include "libutil/error.h"
#include "libutil/vector.h"

struct op_pids {
	OP_VECTOR_FIELDS(int32_t);
};

static inline bool op_pids_contain(const struct op_pids *pids, int32_t wanted)
{
	op_each (pid, pids) {
		if (*pid == wanted)
			return true;
	}
	return false;
}

/* Appends the ids in an option's value, which has commas between them. */
int op_pids_add_list(struct op_pids *pids, const char *list, struct op_error *err);

#endif
