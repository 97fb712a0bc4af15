#include "daemon/source/perf/ring_set.h"

#include "daemon/source/perf/refusal.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

enum {
	SMALLEST_WANTED_RING = 256 * 1024,
	LARGEST_RING = 4 * 1024 * 1024,
	TASK_RING_SIZE = 512 * 1024,
	SMALL_TASK_RING = 128 * 1024,
	LARGEST_RING_FOR_STACKS = 32 * 1024 * 1024,
	LARGEST_WITHOUT_STACK = 4096 + 256, /* a mapping with the longest path */
	FLAT_SAMPLE_SIZE = 56,
	SAMPLE_WITH_CHAIN_SIZE = 320,
	BRANCH_RECORDS_SIZE = 8 + 32 * 24,
	ASSUMED_RATE = 20000, /* for an event whose rate depends on the program */

	/* Less than an exec writes. Each wake-up also costs the profiled program an interrupt. */
	TASK_WAKEUP_BYTES = 384,
};

uint64_t op_expected_rate(const struct op_plan *plan)
{
	uint64_t rate = 1;

	op_each (event, &plan->events) {
		if (op_event_is_clock(event))
			rate += OP_SECOND / event->period;
		else
			rate += event->frequency ?: ASSUMED_RATE;
	}
	return rate;
}

/* What one busy CPU writes to its sample ring. Never 0. */
static uint64_t expected_bytes_a_second(const struct op_plan *plan)
{
	uint64_t rate = op_expected_rate(plan);

	/* Waits add up to half as many samples again, and so do their wakers. */
	if (plan->is_wall_time)
		rate *= 2;

	uint64_t size =
		plan->longest_chain ? SAMPLE_WITH_CHAIN_SIZE + plan->stack_size : FLAT_SAMPLE_SIZE;

	return rate * (size + (plan->has_branches ? BRANCH_RECORDS_SIZE : 0));
}

uint64_t op_ring_set_fill_time(const struct op_ring_set *set, const struct op_plan *plan)
{
	return set->sizes[OP_SAMPLE_RING] * OP_SECOND / expected_bytes_a_second(plan);
}

/* Room for a second of samples if that is not too large, and for at least 25 ms of them. */
static size_t wanted_sample_ring(const struct op_plan *plan)
{
	uint64_t bytes_a_second = expected_bytes_a_second(plan);
	size_t size = SMALLEST_WANTED_RING;

	while ((size < bytes_a_second && size < LARGEST_RING) ||
	       (size < bytes_a_second / 40 && size < LARGEST_RING_FOR_STACKS))
		size *= 2;
	return size;
}

size_t op_ring_set_largest_record(const struct op_ring_set *set, enum op_ring_role role)
{
	return LARGEST_WITHOUT_STACK + (role == OP_SAMPLE_RING ? set->stack_size : 0);
}

uint32_t op_ring_set_wakeup_bytes(const struct op_ring_set *set, enum op_ring_role role)
{
	return role == OP_TASK_RING ? TASK_WAKEUP_BYTES : (uint32_t)set->sizes[role] / 8 * 3;
}

/*
 * A ring belongs to a dummy event on our own thread. An event on the target would report POLLHUP
 * when its thread ends, and one on a whole CPU would die when the CPU goes offline.
 */
static int add_feed(struct op_ring_set *set, int cpu, enum op_ring_role role)
{
	size_t size = set->sizes[role];
	struct perf_event_attr attr = op_ring_owner_attr(op_ring_set_wakeup_bytes(set, role));
	auto_close int fd = op_open_event(&attr, 0, cpu, -1);
	struct op_feed feed = { .role = role, .cpu = cpu };

	if (fd < 0 || op_ring_map(&feed.ring, fd, size, op_ring_set_largest_record(set, role)) < 0)
		return -1;
	feed.fd = op_take_fd(&fd);
	op_vector_push(&set->feeds, feed);
	return 0;
}

int op_ring_set_add(struct op_ring_set *set, int cpu)
{
	for (enum op_ring_role role = 0; role < OP_RING_ROLES; role++) {
		if (op_ring_set_fd(set, cpu, role) < 0 && add_feed(set, cpu, role) < 0)
			return -1;
	}
	return 0;
}

/* Returns 0, or the errno. */
static int add_all(struct op_ring_set *set, const struct op_cpu_list *cpus)
{
	op_each (cpu, cpus) {
		if (op_ring_set_add(set, *cpu) < 0 && errno != ENODEV)
			return errno;
	}
	return 0;
}

/* Halves the task rings first, and then the larger kind. False when none can be smaller. */
static bool shrink(struct op_ring_set *set)
{
	size_t page = (size_t)getpagesize();
	size_t *tasks = &set->sizes[OP_TASK_RING];
	size_t *samples = &set->sizes[OP_SAMPLE_RING];
	bool samples_can = *samples > OP_MAX(page, 4 * set->stack_size);
	size_t *size =
		*tasks > SMALL_TASK_RING || *tasks >= *samples || !samples_can ? tasks : samples;

	if (*size <= page)
		return false;
	*size /= 2;
	return true;
}

uint64_t op_ring_set_memory(const struct op_ring_set *set, size_t cpu_count)
{
	uint64_t control_pages = OP_RING_ROLES * (uint64_t)getpagesize();

	return cpu_count * (set->sizes[OP_SAMPLE_RING] + set->sizes[OP_TASK_RING] + control_pages);
}

struct op_ring_set op_ring_set_for(const struct op_plan *plan, size_t cpu_count)
{
	struct op_ring_set set = { .sizes = { wanted_sample_ring(plan), TASK_RING_SIZE },
				   .stack_size = plan->stack_size };

	while (op_ring_set_memory(&set, cpu_count) > OP_MOST_RING_MEMORY && shrink(&set))
		continue;
	return set;
}

int op_ring_set_init(struct op_ring_set *set, const struct op_plan *plan,
		     const struct op_cpu_list *cpus, struct op_notices *notices,
		     struct op_error *err)
{
	static const char fix[] = "raise ulimit -l or kernel.perf_event_mlock_kb, which all of a "
				  "user's profilers share";

	*set = op_ring_set_for(plan, cpus->count);

	size_t wanted = set->sizes[OP_SAMPLE_RING];
	int code;

	while ((code = add_all(set, cpus)) == EPERM || code == ENOMEM) {
		op_ring_set_deinit(set);
		if (!shrink(set))
			return op_fail(err, "no locked memory is left for the sample buffers; %s",
				       fix);
	}
	if (code)
		return op_explain_refusal("", code, NULL, plan->target, err);
	if (set->sizes[OP_SAMPLE_RING] < wanted)
		op_notify(notices, OP_NOTE,
			  "the sample buffers are %s, not %s, for want of locked "
			  "memory; if samples are lost, %s",
			  op_show_size(set->sizes[OP_SAMPLE_RING]).text, op_show_size(wanted).text,
			  fix);
	op_debug("rings on %zu CPUs: %s for samples, %s for task records",
		 set->feeds.count / OP_RING_ROLES, op_show_size(set->sizes[OP_SAMPLE_RING]).text,
		 op_show_size(set->sizes[OP_TASK_RING]).text);
	return 0;
}

void op_ring_set_deinit(struct op_ring_set *set)
{
	op_each (feed, &set->feeds) {
		op_ring_unmap(&feed->ring);
		op_close(&feed->fd);
	}
	op_vector_deinit(&set->feeds);
}

int op_ring_set_fd(const struct op_ring_set *set, int cpu, enum op_ring_role role)
{
	op_each (feed, &set->feeds) {
		if (feed->cpu == cpu && feed->role == role)
			return feed->fd;
	}
	return -1;
}
