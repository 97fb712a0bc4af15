#include "daemon/ocount/thread_meter.h"

#include "daemon/ocount/attach.h"
#include "libutil/descriptors.h"

static struct op_thread_site *find(struct op_thread_sites *sites, pid_t tid)
{
	uint64_t key = (uint64_t)tid;

	return op_table_find(&sites->living, &key);
}

static int add(struct op_thread_sites *sites, pid_t tid, struct op_error *err)
{
	uint64_t key = (uint64_t)tid;

	if (op_attach_site(sites->set, tid, sites->living.count + 1, err) < 0)
		return -1;
	op_table_get(&sites->living, &key)->index = sites->set->sites.count - 1;
	return 0;
}

/* Add the command's site now, so that each event has a row even if no trigger is hit. */
int op_thread_sites_init(struct op_thread_sites *sites, struct op_counter_set *set,
			 const struct op_event_list *events, pid_t command_pid,
			 struct op_error *err)
{
	op_allow_many_descriptors();
	set->events = events;
	set->start = OP_START_WHEN_SWITCHED;
	sites->set = set;
	return add(sites, command_pid, err);
}

void op_thread_sites_deinit(struct op_thread_sites *sites)
{
	op_table_deinit(&sites->living);
}

static void switch_thread(struct op_thread_sites *sites, pid_t tid, bool on)
{
	const struct op_thread_site *thread = find(sites, tid);

	if (thread)
		op_counter_site_switch(&sites->set->sites.items[thread->index], on);
}

static int start(void *sites, pid_t tid, struct op_error *err)
{
	if (!find(sites, tid) && add(sites, tid, err) < 0)
		return -1;
	switch_thread(sites, tid, true);
	return 0;
}

static void stop(void *sites, pid_t tid)
{
	switch_thread(sites, tid, false);
}

/*
 * Closes the counters but keeps the site for its totals. If they cannot be read, they stay open so
 * that the next block reports the error.
 */
static void forget(void *context, pid_t tid)
{
	struct op_thread_sites *sites = context;
	struct op_thread_site *thread = find(sites, tid);
	struct op_error ignored;

	if (!thread)
		return;

	struct op_counter_site *site = &sites->set->sites.items[thread->index];

	op_table_remove(&sites->living, thread);
	if (op_counter_site_read(site, &ignored) < 0)
		return;
	op_each (counter, site)
		op_close(&counter->fd);
}

struct op_thread_meter op_thread_sites_meter(struct op_thread_sites *sites)
{
	return (struct op_thread_meter){ sites, start, stop, forget };
}
