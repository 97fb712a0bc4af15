#include "daemon/collect/record_copy.h"

#include "daemon/script/runtime.h"

/* Copies things one after another. Without a destination, it only adds up their sizes. */
struct copier {
	uint64_t *destination;
	size_t words;
};

static const void *copy(struct copier *copier, const void *bytes, size_t size)
{
	if (!bytes)
		return NULL;

	size_t at = copier->words;

	copier->words += (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	return copier->destination ? memcpy(&copier->destination[at], bytes, size) : bytes;
}

static const char *copy_string(struct copier *copier, const char *text)
{
	return text ? copy(copier, text, strlen(text) + 1) : NULL;
}

static void copy_chain(struct copier *copier, struct op_chain *chain)
{
	chain->addresses = copy(copier, chain->addresses, chain->count * sizeof(uint64_t));
}

static const struct op_off_cpu *copy_off_cpu(struct copier *copier,
					     const struct op_off_cpu *original)
{
	struct op_off_cpu off_cpu = *original;

	off_cpu.outsider = copy_string(copier, original->outsider);

	const struct op_off_cpu *copied = copy(copier, &off_cpu, sizeof(off_cpu));

	return copier->destination ? copied : original;
}

static const struct op_captured *copy_captured(struct copier *copier,
					       const struct op_captured *original)
{
	struct op_captured captured = *original;
	struct op_stack_pages *pages = &captured.pages;

	pages->items = copy(copier, pages->items, pages->count * sizeof(*pages->items));

	const struct op_captured *copied = copy(copier, &captured, sizeof(captured));

	return copier->destination ? copied : original;
}

/* Every kind is listed, so that the compiler asks what a new one borrows. */
static void copy_borrowed(struct copier *copier, struct op_record *record)
{
	struct op_sample *sample = &record->sample;

	switch (record->kind) {
	case OP_RECORD_SAMPLE:
		sample->branches.items = copy(copier, sample->branches.items,
					      sample->branches.count * sizeof(struct op_branch));
		copy_chain(copier, &sample->kernel_chain);
		copy_chain(copier, &sample->user_chain);
		sample->registers = copy(copier, sample->registers, sizeof(*sample->registers));
		sample->stack = copy(copier, sample->stack, sample->stack_size);
		sample->lender = NULL;
		if (sample->captured)
			sample->captured = copy_captured(copier, sample->captured);
		if (sample->script)
			sample->script = copy(copier, sample->script,
					      op_script_stack_size(sample->script->header.count));
		if (sample->off_cpu)
			sample->off_cpu = copy_off_cpu(copier, sample->off_cpu);
		break;
	case OP_RECORD_THREAD_TIMES:
		record->times = copy(copier, record->times, sizeof(*record->times));
		break;
	case OP_RECORD_MAPPING:
	case OP_RECORD_KERNEL_FUNCTION:
		record->mapping.path = copy_string(copier, record->mapping.path);
		break;
	case OP_RECORD_EXEC:
	case OP_RECORD_RENAME:
		record->comm = copy_string(copier, record->comm);
		break;
	case OP_RECORD_CGROUP:
		record->cgroup.path = copy_string(copier, record->cgroup.path);
		break;
	case OP_RECORD_FORK:
	case OP_RECORD_EXIT:
	case OP_RECORD_UNLISTED_FUNCTIONS:
	case OP_RECORD_MODULES:
	case OP_RECORD_THROTTLE:
	case OP_RECORD_UNTHROTTLE:
	case OP_RECORD_LOST_SAMPLES:
	case OP_RECORD_LOST_TASK_RECORDS:
	case OP_RECORD_DISCARDED_SAMPLES:
	case OP_RECORD_GAP:
	case OP_RECORD_CENSUS_END:
		break;
	}
}

size_t op_record_borrowed_words(const struct op_record *record)
{
	struct op_record measured = *record;
	struct copier measurer = { 0 };

	copy_borrowed(&measurer, &measured);
	return measurer.words;
}

void op_record_move_borrowed(struct op_record *record, uint64_t *destination)
{
	copy_borrowed(&(struct copier){ .destination = destination }, record);
}
