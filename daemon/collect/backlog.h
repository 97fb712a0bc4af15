/* A queue of records that wait for a lookup. It holds copies, so that the rings can be reused. */
#ifndef DAEMON_COLLECT_BACKLOG_H
#define DAEMON_COLLECT_BACKLOG_H

#include <sys/queue.h>

#include "daemon/source/record.h"

struct op_backlog {
	STAILQ_HEAD(, op_waiting_record) records;
	size_t bytes;
};

void op_backlog_init(struct op_backlog *backlog);
void op_backlog_deinit(struct op_backlog *backlog);

static inline bool op_backlog_is_empty(const struct op_backlog *backlog)
{
	return STAILQ_EMPTY(&backlog->records);
}

void op_backlog_push(struct op_backlog *backlog, const struct op_record *record);

/* The backlog must not be empty. The record is valid until it is popped. */
const struct op_record *op_backlog_first(const struct op_backlog *backlog);
void op_backlog_pop(struct op_backlog *backlog);

#endif
