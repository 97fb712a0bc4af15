#include "daemon/source/capture/script_capture.h"

#include "daemon/common/clock.h"
#include "libutil/units.h"

/* The programs stay attached for this long after the last script, since another may follow. */
#define LINGER (30 * OP_SECOND)

/* A program takes less time than this. */
#define LONGEST_WALK OP_MILLISECOND

#define SMALLEST_RING (2 * OP_MIB)
#define LARGEST_RING (32 * OP_MIB)

/* With its share of the definitions. */
enum { USUAL_STACK_SIZE = 4096, USUAL_FRAME_SIZE = 512 };

static size_t queue_of(uint32_t cpu, enum op_script_occasion occasion)
{
	return (size_t)cpu * OP_SCRIPT_OCCASIONS + occasion;
}

static int take_message(void *context, void *message, size_t size)
{
	struct op_script_capture *capture = context;
	const struct op_script_stack_header *header = message;

	if (header->kind == OP_SCRIPT_DEFINITION) {
		op_script_functions_define(capture->functions, message, size, capture->read_at);
		return 0;
	}

	size_t queue = queue_of(header->cpu, header->occasion);

	op_arrivals_add(&capture->arrivals, queue,
			(struct op_arrival){ header->began_at, header->ended_at,
					     .tag = (uint32_t)header->tid });
	op_arrivals_append(&capture->arrivals, queue, message, size);
	return 0;
}

struct op_script_capture *op_script_capture_create(bool wants_callers, uint64_t rate, size_t cpus)
{
	struct op_script_capture *capture = op_new(struct op_script_capture);
	uint64_t bytes_a_second =
		rate * cpus * (wants_callers ? USUAL_STACK_SIZE : USUAL_FRAME_SIZE);
	size_t ring_size = SMALLEST_RING;

	while (ring_size < bytes_a_second / 4 && ring_size < LARGEST_RING)
		ring_size *= 2;
	capture->options = (struct op_script_program_options){ .wants_callers = wants_callers,
							       .ring_size = ring_size,
							       .handle = take_message,
							       .context = capture };
	capture->fill_time_ns = ring_size * OP_SECOND / bytes_a_second;
	op_arrivals_init(&capture->arrivals, OP_SECOND / rate);
	return capture;
}

void op_script_capture_destroy(struct op_script_capture *capture)
{
	if (!capture)
		return;
	op_script_programs_destroy(capture->programs);
	op_arrivals_clear(&capture->arrivals);
	free(capture);
}

void op_script_capture_install(struct op_script_capture *capture,
			       struct op_script_programs *programs,
			       struct op_script_functions *functions)
{
	capture->programs = programs;
	capture->functions = functions;
	capture->wanted_until = op_record_clock() + LINGER;
}

int op_script_capture_add(struct op_script_capture *capture, int32_t pid,
			  const struct op_script_process *process)
{
	if (op_script_programs_set_process(capture->programs, pid, process) < 0)
		return -1;
	capture->process_count++;
	return 0;
}

void op_script_capture_remove(struct op_script_capture *capture, int32_t pid)
{
	op_script_programs_set_process(capture->programs, pid, NULL);
	capture->process_count--;
	capture->wanted_until = op_record_clock() + LINGER;
}

int op_script_capture_wanted_fd(const struct op_script_capture *capture,
				enum op_script_occasion occasion)
{
	if (!capture || !capture->programs ||
	    !(capture->process_count || capture->read_at < capture->wanted_until))
		return -1;
	return op_script_programs_fd(capture->programs, occasion);
}

void op_script_capture_read(struct op_script_capture *capture, uint64_t now)
{
	if (!capture->programs)
		return;
	op_arrivals_drop_older(&capture->arrivals, capture->read_at);
	capture->read_at = now;
	op_script_programs_read(capture->programs);
}

static enum op_script_occasion occasion_of(const struct op_sample *sample)
{
	if (!sample->off_cpu)
		return OP_AT_SAMPLE;
	return sample->off_cpu->woken_tid ? OP_AT_WAKEUP : OP_AFTER_WAIT;
}

const struct op_script_stack *op_script_capture_find(struct op_script_capture *capture,
						     const struct op_record *sample)
{
	size_t queue = queue_of((uint32_t)sample->cpu, occasion_of(&sample->sample));
	uint64_t tag = (uint32_t)sample->tid;
	size_t size;
	const void *found = op_arrivals_take(&capture->arrivals, queue, sample->time, tag, &size);

	/* The program may still have been at work when its ring was read. */
	if (!found && sample->time + LONGEST_WALK > capture->read_at) {
		op_script_programs_read(capture->programs);
		found = op_arrivals_take(&capture->arrivals, queue, sample->time, tag, &size);
	}
	return found;
}
