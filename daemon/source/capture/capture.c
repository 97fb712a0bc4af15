#include "daemon/source/capture/capture.h"

#include <assert.h>

#include "daemon/source/capture/arrivals.h"
#include "libutil/units.h"

#define TRIAL_LASTS (2 * OP_SECOND)
#define NAME_IS_KEPT_FOR (30 * OP_SECOND)

/* The program can send pages as fast as they are copied, so without this a read might never end. */
enum { MOST_PAGES_IN_A_READ = 2048 };

struct wanted_name {
	char name[OP_CAPTURE_NAME_SIZE];
	uint64_t wanted_until; /* 0 once the program has been told that this is over */
	uint64_t kept_until;
};

struct op_capture {
	uint32_t copy_size;
	struct op_capture_program *program;
	bool has_failed;
	struct op_error failure;

	OP_VECTOR(struct wanted_name) names;
	bool is_always_wanted;
	struct op_arrivals arrivals; /* by CPU: an op_capture_header, and then its pages */
	uint64_t read_at;
	size_t pages_taken; /* by the latest read */
	struct op_captured found;
};

static_assert((int)OP_CAPTURE_PAGE_SIZE == (int)OP_STACK_PAGE_SIZE, "one page for each message");

struct op_capture *op_capture_create(uint32_t copy_size, uint64_t period_ns)
{
	struct op_capture *capture = op_new(struct op_capture);

	capture->copy_size = copy_size;
	op_arrivals_init(&capture->arrivals, period_ns);
	return capture;
}

void op_capture_destroy(struct op_capture *capture)
{
	if (!capture)
		return;
	op_capture_program_destroy(capture->program);
	op_vector_deinit(&capture->names);
	op_arrivals_clear(&capture->arrivals);
	free(capture);
}

static int take_message(void *context, void *message, size_t size)
{
	struct op_capture *capture = context;
	struct op_arrivals *arrivals = &capture->arrivals;
	const struct op_capture_header *header = message;
	const struct op_capture_page *page = message;

	if (size == sizeof(*header)) {
		op_arrivals_add(arrivals, header->cpu,
				(struct op_arrival){ header->began_at, header->ended_at,
						     .tag = header->stack_pointer });
		op_arrivals_append(arrivals, header->cpu, header, sizeof(*header));
	} else if (capture->pages_taken++ < MOST_PAGES_IN_A_READ) {
		op_arrivals_append(arrivals, page->cpu, &page->address, sizeof(page->address));
		op_arrivals_append(arrivals, page->cpu, page->bytes, sizeof(page->bytes));
	}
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

void op_capture_keep_attached(struct op_capture *capture)
{
	struct op_error ignored;

	capture->is_always_wanted = load_program(capture, &ignored) == 0;
}

bool op_capture_is_reading(const struct op_capture *capture)
{
	op_each (known, &capture->names) {
		if (known->wanted_until)
			return true;
	}
	return false;
}

int op_capture_wanted_fd(struct op_capture *capture, int next_fd)
{
	if (!capture || !(capture->is_always_wanted || op_capture_is_reading(capture)))
		return next_fd;
	op_capture_program_go_on_to(capture->program, next_fd);
	return op_capture_program_fd(capture->program);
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

void op_capture_read(struct op_capture *capture, uint64_t now)
{
	if (!capture->names.count)
		return;
	op_arrivals_drop_older(&capture->arrivals, capture->read_at);
	capture->read_at = now;
	capture->pages_taken = 0;
	op_capture_program_read(capture->program);
	expire_names(capture, now);
	if (!op_capture_is_reading(capture))
		op_arrivals_clear(&capture->arrivals);
}

const struct op_captured *op_capture_find(struct op_capture *capture,
					  const struct op_record *sample)
{
	const struct op_user_registers *registers = sample->sample.registers;
	size_t size;

	if (!registers || sample->sample.off_cpu)
		return NULL;

	const struct op_capture_header *header =
		op_arrivals_take(&capture->arrivals, (size_t)sample->cpu, sample->time,
				 registers->values[registers->arch->stack_pointer], &size);

	if (!header)
		return NULL;
	capture->found = (struct op_captured){ header->thread, header->stack_top,
					       .pages.count = (size - sizeof(*header)) /
							      sizeof(struct op_stack_page) };
	if (capture->found.pages.count)
		capture->found.pages.items = (const void *)(header + 1);
	return &capture->found;
}
