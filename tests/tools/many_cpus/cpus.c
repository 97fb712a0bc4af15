#include "tests/tools/many_cpus/cpus.h"

#include <sys/mman.h>

#include "daemon/common/clock.h"

/* No real process has such a pid. */
enum { FIRST_PID = 5000000 };
enum { SAMPLE_TASK_OFFSET = 24, RECORD_TASK_OFFSET = 8, TRAILER_TASK_OFFSET = 24 };

static void put_bytes(const struct op_ring *ring, uint64_t position, const void *bytes, size_t size)
{
	size_t offset = (size_t)position & (ring->size - 1);
	size_t before_end = OP_MIN(size, ring->size - offset);

	memcpy((uint8_t *)ring->data + offset, bytes, before_end);
	memcpy((uint8_t *)ring->data, (const uint8_t *)bytes + before_end, size - before_end);
}

/* Returns how many bytes are now waiting, or 0 if the ring had no room. */
static uint64_t put_record(const struct op_feed *feed, const struct raw_record *record)
{
	const struct op_ring *ring = &feed->ring;
	const int32_t task[] = { FIRST_PID + feed->cpu, FIRST_PID + feed->cpu };
	uint64_t time = op_record_clock();
	uint64_t head = ring->control->data_head;
	uint64_t end = head + record->bytes.count + record->hole_size;
	uint64_t waiting = end - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);

	if (waiting >= ring->size)
		return 0;
	put_bytes(ring, head, record->bytes.items, record->hole_start);
	put_bytes(ring, head + record->hole_start + record->hole_size,
		  record->bytes.items + record->hole_start,
		  record->bytes.count - record->hole_start);
	if (record->is_sample) {
		put_bytes(ring, head + SAMPLE_TASK_OFFSET, task, sizeof(task));
		put_bytes(ring, head + OP_SAMPLE_TIME_OFFSET, &time, sizeof(time));
	} else {
		put_bytes(ring, head + RECORD_TASK_OFFSET, task, sizeof(task));
		put_bytes(ring, end - TRAILER_TASK_OFFSET, task, sizeof(task));
		put_bytes(ring, end - OP_TRAILER_TIME_OFFSET, &time, sizeof(time));
	}
	__atomic_store_n(&ring->control->data_head, end, __ATOMIC_RELEASE);
	return waiting;
}

/* The CPUs are at different points of the process's run. */
bool cpus_take_sample(struct cpus *cpus)
{
	const struct raw_records *samples = &cpus->capture->samples;
	size_t cpu = (size_t)(cpus->taken % cpus->count);
	uint64_t index = cpu * samples->count / cpus->count + cpus->taken++ / cpus->count;
	uint64_t waiting =
		put_record(&cpus->rings.feeds.items[cpu * OP_RING_ROLES + OP_SAMPLE_RING],
			   &samples->items[index % samples->count]);

	cpus->lost += !waiting;
	return !waiting || waiting >= op_ring_set_wakeup_bytes(&cpus->rings, OP_SAMPLE_RING);
}

static uint64_t read_rings(struct op_source *source, op_record_handler *handle, void *context)
{
	struct cpus *cpus = (struct cpus *)source;
	uint64_t now = op_record_clock();

	op_ring_merge_read(&cpus->merge, &cpus->rings.feeds, &cpus->capture->sampler.layout, now,
			   handle, context);
	return now;
}

static void add_feed(struct cpus *cpus, int cpu, enum op_ring_role role)
{
	size_t page = (size_t)getpagesize();
	size_t size = cpus->rings.sizes[role];
	uint8_t *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	struct op_feed feed = { .role = role, .cpu = cpu, .fd = -1 };

	if (base == MAP_FAILED)
		abort();
	feed.ring = (struct op_ring){
		.control = (void *)base,
		.data = base + page,
		.size = size,
		.largest_record = op_ring_set_largest_record(&cpus->rings, role),
	};
	op_each (record, &cpus->capture->beginning) {
		if (role == OP_TASK_RING && !put_record(&feed, record))
			abort();
	}
	op_vector_push(&cpus->rings.feeds, feed);
}

struct cpus *cpus_create(const struct capture *capture, size_t count, uint64_t rate)
{
	struct cpus *cpus = op_new(struct cpus);
	struct op_event event = capture->plan.events.items[0];
	struct op_plan plan = capture->plan;

	event.period = OP_SECOND / rate;
	plan.events.items = &event;
	cpus->capture = capture;
	cpus->count = count;
	cpus->rings = op_ring_set_for(&plan, count);
	cpus->source = (struct op_source){
		.read = read_rings,
		.slack_ns = op_ring_set_fill_time(&cpus->rings, &plan) / 3,
		.longest_chain = plan.longest_chain,
	};
	for (int cpu = 0; cpu < (int)count; cpu++) {
		for (enum op_ring_role role = 0; role < OP_RING_ROLES; role++)
			add_feed(cpus, cpu, role);
	}
	return cpus;
}

void cpus_destroy(struct cpus *cpus)
{
	op_ring_set_deinit(&cpus->rings);
	op_ring_merge_deinit(&cpus->merge);
	free(cpus);
}
