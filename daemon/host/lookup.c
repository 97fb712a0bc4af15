#include "daemon/host/lookup.h"

#include <sys/eventfd.h>

#include "libutil/vector.h"

int op_lookup_thread_init(struct op_lookup_thread *thread, const char *name, int done_fd,
			  struct op_error *err)
{
	thread->done_fd = done_fd;
	thread->worker = op_worker_create(name, thread, err);
	return thread->worker ? 0 : -1;
}

void op_lookup_thread_deinit(struct op_lookup_thread *thread)
{
	op_worker_destroy(op_take(&thread->worker));
}

static void run_lookup(void *context, void *argument)
{
	const struct op_lookup_thread *thread = context;
	struct op_lookup *lookup = argument;

	lookup->run(lookup);
	lookup->is_done = true;
	eventfd_write(thread->done_fd, 1);
}

void op_lookup_start(struct op_lookup_thread *thread, struct op_lookup *lookup)
{
	op_worker_submit(thread->worker, run_lookup, lookup);
}

void op_lookup_thread_wait(struct op_lookup_thread *thread)
{
	op_worker_wait(thread->worker);
}
