#include "libop/unwind/code/calls.h"

#include "libutil/units.h"

#define LARGEST_CACHE (8 * OP_MIB)

/* On x86: a prefix, a REX prefix, the opcode, ModRM and SIB bytes, and a displacement. */
enum { LONGEST_CALL = 9 };

void op_calls_deinit(struct op_calls *calls)
{
	op_each (reach, &calls->reaches) {
		op_vector_deinit(&reach->ranges);
		op_vector_deinit(&reach->direct_calls);
	}
	op_table_deinit(&calls->reaches);
	op_table_deinit(&calls->sites);
	calls->size = 0;
}

static void make_room(struct op_calls *calls, size_t size)
{
	if (calls->size > LARGEST_CACHE)
		op_calls_deinit(calls);
	calls->size += size;
}

/* An A32 instruction with a condition is first decoded as a branch over itself. */
static bool decode_call(struct op_text *text, uint64_t address,
			struct op_decoded_instruction *instruction)
{
	const struct op_unwind_arch *arch = text->arch;

	if (!op_text_decode(text, address, instruction))
		return false;
	if (op_plain_address(arch, instruction->next) == address)
		op_text_decode(text, instruction->next, instruction);
	return op_is_call(instruction);
}

/*
 * The same bytes may decode as calls of several lengths. Prefer a direct call whose target is code.
 */
static struct op_call_site read_site(struct op_text *text, uint64_t return_address)
{
	const struct op_unwind_arch *arch = text->arch;
	uint64_t end = op_plain_address(arch, return_address);
	struct op_call_site site = { .key = return_address, .kind = OP_SITE_NO_CALL };
	struct op_decoded_instruction instruction;

	if (op_text_segment(text, end - 1) && !op_text_at(text, end - 1).left)
		site.kind = OP_SITE_UNREADABLE;
	if (end != return_address - (return_address & arch->thumb_bit))
		return site;
	for (uint64_t length = arch->instruction_alignment; length <= LONGEST_CALL;
	     length += arch->instruction_alignment) {
		uint64_t address = return_address - length;

		if (op_plain_address(arch, address) != end - length ||
		    !decode_call(text, address, &instruction) ||
		    op_plain_address(arch, instruction.next) != end)
			continue;
		if (instruction.flow == OP_FLOW_INDIRECT_CALL)
			site.kind = OP_SITE_INDIRECT;
		else if (op_text_segment(text, instruction.target))
			return (struct op_call_site){ return_address, OP_SITE_DIRECT,
						      instruction.target };
	}
	return site;
}

const struct op_call_site *op_calls_site(struct op_calls *calls, struct op_text *text,
					 uint64_t return_address)
{
	struct op_call_site *known = op_table_find(&calls->sites, &return_address);
	size_t misses = text->misses;

	if (known)
		return known;

	struct op_call_site site = read_site(text, return_address);

	if (text->misses != misses)
		return NULL;
	make_room(calls, 2 * sizeof(site));
	known = op_table_get(&calls->sites, &return_address);
	*known = site;
	return known;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct op_code_range *a = left;
	const struct op_code_range *b = right;

	return OP_COMPARE(a->start, b->start);
}

static void merge_ranges(struct op_reach *reach)
{
	size_t count = 0;

	op_vector_sort(&reach->ranges, compare_ranges);
	op_each (range, &reach->ranges) {
		struct op_code_range *last = count ? &reach->ranges.items[count - 1] : NULL;

		if (last && range->start <= last->end)
			last->end = OP_MAX(last->end, range->end);
		else
			reach->ranges.items[count++] = *range;
	}
	reach->ranges.count = count;
	reach->ranges.capacity = count + 1;
	reach->ranges.items =
		op_resize(reach->ranges.items, count + 1, sizeof(struct op_code_range));
}

static void explore(struct op_text *text, struct op_reach *reach)
{
	auto_search struct op_search search = { .text = text };
	const struct op_decoded_instruction *instruction = &search.instruction;

	op_search_begin(&search, reach->key);
	while (op_search_next(&search)) {
		struct op_code_range range = { op_plain_address(text->arch, search.address),
					       op_plain_address(text->arch, instruction->next) };

		/* A thread in a system call is at the next instruction, which need not be code. */
		range.end += instruction->flow == OP_FLOW_SYSTEM_CALL;
		op_vector_push(&reach->ranges, range);
		if (instruction->flow == OP_FLOW_CALL)
			op_vector_push(&reach->direct_calls,
				       ((struct op_call_site){ instruction->next, OP_SITE_DIRECT,
							       instruction->target }));
	}
	reach->is_incomplete = search.is_incomplete;
	merge_ranges(reach);
}

struct op_reach *op_calls_reach(struct op_calls *calls, struct op_text *text, uint64_t start)
{
	struct op_reach *known = op_table_find(&calls->reaches, &start);
	struct op_reach reach = { .key = start };
	size_t misses = text->misses;

	if (known)
		return known;
	op_text_allow_effort(text);
	explore(text, &reach);
	if (text->misses != misses) {
		op_vector_deinit(&reach.ranges);
		op_vector_deinit(&reach.direct_calls);
		return NULL;
	}
	make_room(calls, 2 * sizeof(reach) + reach.ranges.capacity * sizeof(*reach.ranges.items) +
				 reach.direct_calls.capacity * sizeof(*reach.direct_calls.items));
	known = op_table_get(&calls->reaches, &start);
	*known = reach;
	return known;
}

bool op_reach_includes(const struct op_reach *reach, uint64_t address)
{
	size_t before = op_vector_count_up_to(&reach->ranges, start, address);

	return before && address < reach->ranges.items[before - 1].end;
}
