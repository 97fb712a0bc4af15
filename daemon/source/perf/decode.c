#include "daemon/source/perf/decode.h"

#include <sys/sysmacros.h>

enum { TRAILER_SIZE = 24, KERNEL_BUILD_ID_SIZE = 20 };

static bool find_event(const struct op_record_layout *layout, uint64_t id, struct op_record *record)
{
	record->event = 0;
	if (layout->event_count == 1 && !layout->decode_message)
		return true;

	const struct op_opened_copy *copy = op_table_find(&layout->copies, &id);

	if (copy)
		record->event = copy->event;
	return copy;
}

enum op_cpu_mode op_decode_mode(unsigned misc)
{
	switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return OP_MODE_USER;
	case PERF_RECORD_MISC_KERNEL:
		return OP_MODE_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return OP_MODE_GUEST;
	default:
		return OP_MODE_OTHER;
	}
}

static void take_task(struct op_cursor *body, struct op_record *record)
{
	record->pid = (int32_t)op_cursor_native32(body);
	record->tid = (int32_t)op_cursor_native32(body);
}

/* The kernel gives one list, with a PERF_CONTEXT_ marker before the kernel and the user part. */
void op_decode_chains(struct op_cursor *body, struct op_sample *sample)
{
	uint64_t length = op_cursor_native64(body);
	size_t count = (size_t)OP_MIN(length, UINT16_MAX);
	const uint64_t *words = (const void *)op_cursor_take(body, count * sizeof(*words));
	struct op_chain *chain = NULL;

	for (size_t i = 0; words && i < count; i++) {
		if (words[i] < (uint64_t)PERF_CONTEXT_MAX) {
			if (chain)
				chain->count++;
			continue;
		}
		chain = NULL;
		if (words[i] == (uint64_t)PERF_CONTEXT_KERNEL && !sample->kernel_chain.addresses)
			chain = &sample->kernel_chain;
		else if (words[i] == (uint64_t)PERF_CONTEXT_USER && !sample->user_chain.addresses)
			chain = &sample->user_chain;
		if (chain)
			chain->addresses = &words[i + 1];
	}
}

/* A branch that ran only by speculation, and was undone, is left out. */
void op_decode_branches(struct op_cursor *body, uint64_t branch_sample_type,
			struct op_decoded *decoded)
{
	/* These are later than the oldest headers that we build with. */
	enum { HAS_INDEX = 1 << 17, HAS_COUNTERS = 1 << 19 };
	enum { MISPREDICTED = 1, SPECULATION = 3 << 24, ON_WRONG_PATH = 1 << 24 };
	struct op_branch_stack *stack = &decoded->record.sample.branches;
	uint64_t count = op_cursor_native64(body);

	*stack = (struct op_branch_stack){ decoded->branches, 0,
					   branch_sample_type & PERF_SAMPLE_BRANCH_ANY };
	if (branch_sample_type & HAS_INDEX)
		op_cursor_native64(body);
	for (uint64_t i = 0; i < count && !body->failed; i++) {
		struct op_branch branch = { .from = op_cursor_native64(body) };

		branch.to = op_cursor_native64(body);

		uint64_t flags = op_cursor_native64(body);

		branch.was_mispredicted = flags & MISPREDICTED;
		if ((flags & SPECULATION) == ON_WRONG_PATH)
			stack->is_unbroken = false;
		else if ((branch.from || branch.to) && stack->count < OP_MOST_BRANCHES)
			decoded->branches[stack->count++] = branch;
	}
	if (branch_sample_type & HAS_COUNTERS)
		op_cursor_take(body, count * sizeof(uint64_t));
}

static void parse_registers(const struct op_unwind_arch *arch, struct op_cursor *body,
			    struct op_decoded *decoded)
{
	struct op_sample *sample = &decoded->record.sample;
	uint64_t abi = op_cursor_native64(body);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;

	const void *words = op_cursor_take(body, arch->sampled.count * sizeof(uint64_t));

	if (!words)
		return;
	op_user_registers_decode(&decoded->registers, arch, words);
	sample->registers = &decoded->registers;
	if (abi == PERF_SAMPLE_REGS_ABI_32)
		op_user_registers_narrow(&decoded->registers);
}

/* The kernel writes the size that was asked for, that many bytes, and then how many are valid. */
void op_decode_stack_copy(struct op_cursor *body, struct op_sample *sample)
{
	uint64_t room = op_cursor_native64(body);

	sample->stack = op_cursor_take(body, room);

	uint64_t filled = room ? op_cursor_native64(body) : 0;

	sample->stack_size = (size_t)OP_MIN(filled, room);
}

static void parse_user_state(const struct op_record_layout *layout, struct op_cursor *body,
			     struct op_decoded *decoded)
{
	struct op_sample *sample = &decoded->record.sample;

	if (layout->arch) {
		parse_registers(layout->arch, body, decoded);
		op_decode_stack_copy(body, sample);
	}
	sample->cgroup = layout->has_cgroup ? op_cursor_native64(body) : 0;
}

/* An event on a task ring asks for nothing after the message. */
static bool parse_bpf_output(const struct op_record_layout *layout, struct op_cursor *body,
			     struct op_decoded *decoded)
{
	uint32_t size = op_cursor_native32(body);
	const void *message = op_cursor_take(body, size);

	decoded->record.event = 0;
	if (body->left)
		parse_user_state(layout, body, decoded);
	return !body->failed &&
	       layout->decode_message(layout->decoder_context, op_cursor_over(message, size),
				      &decoded->record);
}

static bool parse_sample(const struct op_record_layout *layout, unsigned misc,
			 struct op_cursor *body, struct op_decoded *decoded)
{
	struct op_record *record = &decoded->record;
	struct op_sample *sample = &record->sample;

	record->kind = OP_RECORD_SAMPLE;
	*sample = (struct op_sample){ .mode = op_decode_mode(misc) };
	sample->counter = op_cursor_native64(body);
	sample->address = op_cursor_native64(body);
	take_task(body, record);
	record->time = op_cursor_native64(body);
	if (!find_event(layout, sample->counter, record))
		return false;
	if (record->event == OP_BPF_OUTPUT)
		return parse_bpf_output(layout, body, decoded);
	sample->period = layout->events[record->event].period ?: op_cursor_native64(body);
	sample->is_precise = layout->events[record->event].is_precise;
	if (layout->has_chain)
		op_decode_chains(body, sample);
	if (layout->has_branches)
		op_decode_branches(body, PERF_SAMPLE_BRANCH_ANY, decoded);
	parse_user_state(layout, body, decoded);
	return true;
}

static bool parse_mapping(const struct op_record_layout *layout, unsigned misc,
			  struct op_cursor *body, struct op_record *record)
{
	struct op_mapping_record *mapping = &record->mapping;

	record->kind = OP_RECORD_MAPPING;
	take_task(body, record);
	*mapping = (struct op_mapping_record){ .start = op_cursor_native64(body) };
	mapping->end = mapping->start + op_cursor_native64(body);
	mapping->offset = op_cursor_native64(body);

	/* Even when asked, the kernel gives a build-id only if it finds one in memory. */
	if (layout->has_build_ids && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		size_t size = (uint8_t)op_cursor_fixed(body, 4);
		const uint8_t *bytes = op_cursor_take(body, KERNEL_BUILD_ID_SIZE);

		if (bytes && size <= KERNEL_BUILD_ID_SIZE)
			mapping->build_id = op_image_id_make(OP_ID_BUILD_ID, bytes, size);
	} else {
		uint32_t major = op_cursor_native32(body);
		uint32_t minor = op_cursor_native32(body);

		mapping->device = makedev(major, minor);
		mapping->inode = op_cursor_native64(body);
		mapping->generation = op_cursor_native64(body);
	}
	op_cursor_take(body, 8); /* protection and flags */
	mapping->path = op_cursor_string(body);
	return mapping->end > mapping->start;
}

static bool parse_kernel_function(struct op_cursor *body, struct op_record *record)
{
	struct {
		uint64_t address;
		uint32_t size;
		uint16_t type;
		uint16_t flags;
	} symbol;

	op_cursor_copy(body, &symbol, sizeof(symbol));
	record->kind = OP_RECORD_KERNEL_FUNCTION;
	record->mapping = (struct op_mapping_record){ .start = symbol.address,
						      .end = symbol.address + symbol.size };
	if (!(symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		record->mapping.path = op_cursor_string(body);
	return record->mapping.end > record->mapping.start;
}

bool op_decode_other(const struct op_record_layout *layout, const struct perf_event_header *header,
		     struct op_cursor *body, struct op_record *record)
{
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		return parse_mapping(layout, header->misc, body, record);
	case PERF_RECORD_COMM:
		record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? OP_RECORD_EXEC :
									   OP_RECORD_RENAME;
		take_task(body, record);
		record->comm = op_cursor_string(body);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->kind = header->type == PERF_RECORD_FORK ? OP_RECORD_FORK : OP_RECORD_EXIT;
		record->pid = (int32_t)op_cursor_native32(body);
		record->parent.pid = (int32_t)op_cursor_native32(body);
		record->tid = (int32_t)op_cursor_native32(body);
		record->parent.tid = (int32_t)op_cursor_native32(body);
		return true;
	case PERF_RECORD_KSYMBOL:
		return parse_kernel_function(body, record);
	case PERF_RECORD_CGROUP:
		record->kind = OP_RECORD_CGROUP;
		record->cgroup.id = op_cursor_native64(body);
		record->cgroup.path = op_cursor_string(body);
		return true;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		record->kind = header->type == PERF_RECORD_THROTTLE ? OP_RECORD_THROTTLE :
								      OP_RECORD_UNTHROTTLE;
		op_cursor_native64(body); /* the time again */
		return find_event(layout, op_cursor_native64(body), record) &&
		       record->event != OP_BPF_OUTPUT;
	case PERF_RECORD_LOST:
		/* Skip the id. It names the next event to write, not the one that lost records. */
		op_cursor_native64(body);
		record->kind = OP_RECORD_LOST_SAMPLES;
		record->lost = op_cursor_native64(body);
		return true;
	case PERF_RECORD_LOST_SAMPLES:
		record->kind = OP_RECORD_DISCARDED_SAMPLES;
		record->lost = op_cursor_native64(body);
		return true;
	default:
		return false;
	}
}

bool op_decode_record(const struct op_record_layout *layout, const void *bytes, size_t size,
		      struct op_decoded *decoded)
{
	struct op_record *record = &decoded->record;
	struct op_cursor body = op_cursor_over(bytes, size);
	struct perf_event_header header;

	op_cursor_copy(&body, &header, sizeof(header));
	if (header.type == PERF_RECORD_SAMPLE)
		return parse_sample(layout, header.misc, &body, decoded) && !body.failed;
	if (body.left < TRAILER_SIZE)
		return false;
	body.left -= TRAILER_SIZE;

	struct op_cursor trailer = op_cursor_over(body.at + body.left, TRAILER_SIZE);

	take_task(&trailer, record);
	record->time = op_cursor_native64(&trailer);
	return op_decode_other(layout, &header, &body, record) && !body.failed;
}
