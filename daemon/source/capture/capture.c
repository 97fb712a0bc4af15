#include "daemon/source/capture/capture.h"

#include <assert.h>

#include "libutil/units.h"
#include "libutil/vector.h"

#define TRIAL_LASTS (2 * OP_SECOND)
#define NAME_IS_KEPT_FOR (30 * OP_SECOND)

/* The kernel reads the clock for a sample just before the program runs, or just after. */
#define LEAST_TOLERANCE (2 * OP_MICROSECOND)
#define MOST_TOLERANCE (200 * OP_MICROSECOND)
enum { TOLERANCES_IN_A_PERIOD = 16 };

struct wanted_name {
	char name[OP_CAPTURE_NAME_SIZE];
	uint64_t wanted_until; /* 0 once the program has been told that this is over */
	uint64_t kept_until;
};

struct arrival {
	struct op_capture_header header;
	size_t first_page;
	size_t page_count;
};

/* What one CPU has sent, in order. The arrivals before "next" are done with. */
struct queue {
	OP_VECTOR(struct arrival) arrivals;
	OP_VECTOR(struct op_stack_page) pages;
	size_t next;
};

struct op_capture {
	uint32_t copy_size;
	uint64_t tolerance_ns;
	struct op_capture_program *program;
	bool has_failed;
	struct op_error failure;

	OP_VECTOR(struct wanted_name) names;
	OP_VECTOR(struct queue) queues; /* by CPU */
	uint64_t read_at;
	struct op_captured found;
};

static_assert((int)OP_CAPTURE_PAGE_SIZE == (int)OP_STACK_PAGE_SIZE, "one page for each message");

struct op_capture *op_capture_create(uint32_t copy_size, uint64_t period_ns)
{
	struct op_capture *capture = op_new(struct op_capture);

	capture->copy_size = copy_size;
	capture->tolerance_ns =
		OP_MAX(LEAST_TOLERANCE, OP_MIN(period_ns / TOLERANCES_IN_A_PERIOD, MOST_TOLERANCE));
	return capture;
}

static void drop_queues(struct op_capture *capture)
{
	op_each (queue, &capture->queues) {
		op_vector_deinit(&queue->arrivals);
		op_vector_deinit(&queue->pages);
	}
	op_vector_deinit(&capture->queues);
}

void op_capture_destroy(struct op_capture *capture)
{
	if (!capture)
		return;
	op_capture_program_destroy(capture->program);
	op_vector_deinit(&capture->names);
	drop_queues(capture);
	free(capture);
}

static struct queue *queue_of(struct op_capture *capture, uint32_t cpu)
{
	while (capture->queues.count <= cpu)
		op_vector_add(&capture->queues);
	return &capture->queues.items[cpu];
}

static void take_page(struct queue *queue, const struct op_capture_page *sent)
{
	if (!queue->arrivals.count)
		return;

	struct op_stack_page *page = op_vector_add(&queue->pages);

	page->address = sent->address;
	memcpy(page->bytes, sent->bytes, sizeof(page->bytes));
	queue->arrivals.items[queue->arrivals.count - 1].page_count++;
}

static int take_message(void *capture, void *message, size_t size)
{
	const struct op_capture_header *header = message;
	struct queue *queue = queue_of(capture, header->cpu);

	if (size == sizeof(*header))
		op_vector_push(&queue->arrivals,
			       ((struct arrival){ *header, .first_page = queue->pages.count }));
	else
		take_page(queue, message);
	return 0;
}

static struct wanted_name *find_name(const struct op_capture *capture, const char *thread_name)
{
	op_each (known, &capture->names) {
		if (strncmp(known->name, thread_name, sizeof(known->name) - 1) == 0)
			return known;
	}
	return NULL;
}

static int load_program(struct op_capture *capture, struct op_error *err)
{
	if (!capture->program && !capture->has_failed)
		capture->program = op_capture_program_load(capture->copy_size, take_message,
							   capture, &capture->failure);
	capture->has_failed = !capture->program;
	if (capture->has_failed)
		*err = capture->failure;
	return capture->has_failed ? -1 : 0;
}

int op_capture_try(struct op_capture *capture, const char *thread_name, uint64_t time,
		   struct op_error *err)
{
	struct wanted_name wanted = { .wanted_until = time + TRIAL_LASTS,
				      .kept_until = time + NAME_IS_KEPT_FOR };

	if (find_name(capture, thread_name))
		return 0;
	if (load_program(capture, err) < 0)
		return -1;
	if (capture->names.count == OP_CAPTURE_MOST_NAMES)
		return op_fail(err, "that is done for threads of %d names at most",
			       OP_CAPTURE_MOST_NAMES);
	memcpy(wanted.name, thread_name, strnlen(thread_name, sizeof(wanted.name) - 1));
	op_vector_push(&capture->names, wanted);
	op_capture_program_want(capture->program, wanted.name, true);
	return 0;
}

void op_capture_prolong(struct op_capture *capture, const char *thread_name, uint64_t time)
{
	struct wanted_name *known = find_name(capture, thread_name);

	if (known && known->wanted_until)
		known->wanted_until = known->kept_until = time + NAME_IS_KEPT_FOR;
}

void op_capture_set_top(struct op_capture *capture, const struct op_captured *captured,
			uint64_t top)
{
	op_capture_program_set_top(capture->program, captured->thread, top);
}

const struct op_capture_program *op_capture_wanted_program(const struct op_capture *capture)
{
	op_each (known, &capture->names) {
		if (known->wanted_until)
			return capture->program;
	}
	return NULL;
}

static void expire_names(struct op_capture *capture, uint64_t now)
{
	size_t kept = 0;

	op_each (wanted, &capture->names) {
		if (wanted->wanted_until && wanted->wanted_until <= now) {
			op_capture_program_want(capture->program, wanted->name, false);
			wanted->wanted_until = 0;
		}
		if (wanted->kept_until > now)
			capture->names.items[kept++] = *wanted;
	}
	capture->names.count = kept;
}

static void skip_older(const struct op_capture *capture, struct queue *queue, uint64_t time)
{
	while (queue->next < queue->arrivals.count &&
	       queue->arrivals.items[queue->next].header.ended_at + capture->tolerance_ns < time)
		queue->next++;
}

/* The last arrival stays even if it is done with, since more of its pages may be on their way. */
static void drop_used(struct queue *queue)
{
	size_t dropped = queue->next - (queue->next && queue->next == queue->arrivals.count);

	if (!dropped)
		return;

	size_t dropped_pages = queue->arrivals.items[dropped].first_page;

	op_vector_drop_first(&queue->arrivals, dropped);
	op_vector_drop_first(&queue->pages, dropped_pages);
	op_each (arrival, &queue->arrivals)
		arrival->first_page -= dropped_pages;
	queue->next -= dropped;
}

void op_capture_read(struct op_capture *capture, uint64_t now)
{
	if (!capture->names.count)
		return;
	op_each (queue, &capture->queues) {
		skip_older(capture, queue, capture->read_at);
		drop_used(queue);
	}
	capture->read_at = now;
	op_capture_program_read(capture->program);
	expire_names(capture, now);
	if (!op_capture_wanted_program(capture))
		drop_queues(capture);
}

static uint64_t distance(const struct arrival *arrival, uint64_t time)
{
	if (time < arrival->header.began_at)
		return arrival->header.began_at - time;
	return time - OP_MIN(time, arrival->header.ended_at);
}

/* A neighbour's pages would give false frames, so only the nearest in time will do. */
const struct op_captured *op_capture_find(struct op_capture *capture,
					  const struct op_record *sample)
{
	const struct op_user_registers *registers = sample->sample.registers;

	if (!registers || sample->sample.off_cpu || (size_t)sample->cpu >= capture->queues.count)
		return NULL;

	struct queue *queue = &capture->queues.items[sample->cpu];

	skip_older(capture, queue, sample->time);
	if (queue->next == queue->arrivals.count)
		return NULL;

	const struct arrival *arrival = &queue->arrivals.items[queue->next];
	const struct arrival *last = &queue->arrivals.items[queue->arrivals.count - 1];

	while (arrival < last &&
	       distance(arrival + 1, sample->time) < distance(arrival, sample->time))
		arrival++;
	if (distance(arrival, sample->time) > capture->tolerance_ns ||
	    arrival->header.stack_pointer != registers->values[registers->arch->stack_pointer])
		return NULL;
	queue->next = (size_t)(arrival - queue->arrivals.items) + 1;
	capture->found = (struct op_captured){ arrival->header.thread, arrival->header.stack_top,
					       .pages.count = arrival->page_count };
	if (arrival->page_count)
		capture->found.pages.items = &queue->pages.items[arrival->first_page];
	return &capture->found;
}
