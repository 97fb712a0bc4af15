/* A thread that runs jobs one at a time, in the order given. It takes no signals. */
#ifndef LIBUTIL_WORKER_H
#define LIBUTIL_WORKER_H

#include <stddef.h>

#include "libutil/error.h"

struct op_worker;

typedef void op_job(void *context, void *argument);

struct op_worker *op_worker_create(const char *name, void *context, struct op_error *err);

/* Waits for the remaining jobs, then ends the thread. */
void op_worker_destroy(struct op_worker *worker);

void op_worker_submit(struct op_worker *worker, op_job *job, void *argument);

/* Returns once all jobs submitted so far are done. */
void op_worker_wait(struct op_worker *worker);

/* Jobs submitted and not done. */
size_t op_worker_backlog(struct op_worker *worker);

#endif
