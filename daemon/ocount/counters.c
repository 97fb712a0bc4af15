#include "daemon/ocount/counters.h"

#include <sys/ioctl.h>

#include "daemon/source/perf/refusal.h"

int op_counter_open(const struct op_counter_set *set, const struct op_event *event,
		    const struct op_encoding *encoding, int site_id)
{
	struct perf_event_attr attr = {
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.inherit = set->inherits,
		.disabled = set->start != OP_START_AT_ONCE,
		.enable_on_exec = set->start == OP_START_AT_EXEC,
	};

	op_event_fill_attr(event, encoding, &attr);
	if (set->per_cpu)
		return op_open_event(&attr, -1, site_id, -1);
	return op_open_event(&attr, site_id, -1, -1);
}

static void close_site(struct op_counter_site *site)
{
	op_each (counter, site)
		op_close(&counter->fd);
	op_vector_deinit(site);
}

static int open_event(const struct op_counter_set *set, const struct op_event *event,
		      struct op_counter_site *site, struct op_error *err)
{
	struct op_target target = { set->per_cpu ? OP_TARGET_SYSTEM : OP_TARGET_PROCESS,
				    .pid = site->id };

	op_each (encoding, &event->setup.encodings) {
		struct op_site_counter *counter = op_vector_add(site);

		counter->total.exists = !set->per_cpu || encoding->scope == OP_ALL_CORES ||
					op_cpu_list_contains(&encoding->cpus, site->id);
		counter->fd = -1;
		if (!counter->total.exists)
			continue;
		counter->fd = op_counter_open(set, event, encoding, site->id);
		if (counter->fd < 0)
			return op_explain_refusal("", errno, event, target, err);
	}
	return 0;
}

int op_counter_set_add(struct op_counter_set *set, int site_id, struct op_error *err)
{
	struct op_counter_site site = { .id = site_id };

	op_each (event, set->events) {
		if (open_event(set, event, &site, err) < 0) {
			close_site(&site);
			return -1;
		}
	}
	op_vector_push(&set->sites, site);
	return 0;
}

void op_counter_set_remove(struct op_counter_set *set, struct op_counter_site *site)
{
	close_site(site);
	*site = set->sites.items[--set->sites.count];
}

void op_counter_set_deinit(struct op_counter_set *set)
{
	op_each (site, &set->sites)
		close_site(site);
	op_vector_deinit(&set->sites);
}

void op_counter_site_switch(const struct op_counter_site *site, bool on)
{
	op_each (counter, site) {
		if (counter->fd >= 0)
			ioctl(counter->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

int op_counter_site_read(struct op_counter_site *site, struct op_error *err)
{
	op_each (counter, site) {
		struct op_reading *total = &counter->total;
		uint64_t words[3];

		if (counter->fd < 0)
			continue;

		ssize_t size = read(counter->fd, words, sizeof(words));

		if (size != sizeof(words))
			return op_fail_os(err, size < 0 ? errno : EIO, "cannot read a counter");

		/* Never let a total decrease, or an interval's count would wrap to nearly 2^64. */
		total->value = OP_MAX(total->value, words[0]);
		total->enabled_ns = OP_MAX(total->enabled_ns, words[1]);
		total->running_ns = OP_MAX(total->running_ns, words[2]);
	}
	return 0;
}

uint64_t op_counter_site_enabled_ns(const struct op_counter_site *site)
{
	uint64_t longest = 0;

	op_each (counter, site)
		longest = OP_MAX(longest, counter->total.enabled_ns);
	return longest;
}

static struct op_reading take_gain(struct op_site_counter *counter)
{
	struct op_reading gain = counter->total;

	gain.value -= counter->taken.value;
	gain.enabled_ns -= counter->taken.enabled_ns;
	gain.running_ns -= counter->taken.running_ns;
	counter->taken = counter->total;
	return gain;
}

static int compare_sites(const void *a, const void *b)
{
	return OP_COMPARE(((const struct op_site_readings *)a)->id,
			  ((const struct op_site_readings *)b)->id);
}

int op_counter_set_take(struct op_counter_set *set, struct op_readings *readings,
			struct op_error *err)
{
	readings->per_cpu = set->per_cpu;
	op_each (site, &set->sites) {
		struct op_site_readings *gains = op_vector_add(readings);

		if (op_counter_site_read(site, err) < 0)
			return -1;
		gains->id = site->id;
		op_each (counter, site)
			op_vector_push(gains, take_gain(counter));
	}
	op_vector_sort(readings, compare_sites);
	return 0;
}
