#include "libop/unwind/table.h"

#include "libop/unwind/code/calls.h"
#include "libop/unwind/rules/go.h"
#include "libutil/hash.h"

/*
 * A walk spends most of its time on cache misses in this hash table. So a slot is one word, with
 * the question above the step's number, and a lookup touches one cache line.
 */
enum { STEP_BITS = 20, SMALLEST_CACHE = 256, LARGEST_CACHE = 512 * 1024, MAX_STEPS = 64 * 1024 };
#define STEP_MASK ((UINT64_C(1) << STEP_BITS) - 1)
#define LARGEST_OFFSET (UINT64_C(1) << 40)

struct step_cache {
	uint64_t *slots; /* 0 if free: steps are numbered from 1 */
	size_t size; /* a power of two */
	size_t used;
};

/* Equal steps are stored once. Most functions share a few, which then stay in the CPU's cache. */
struct distinct_step {
	struct op_digest key;
	struct op_step step;
};

struct op_unwind_table {
	struct step_cache cache;
	OP_TABLE(struct distinct_step) steps;
	OP_VECTOR(struct op_rule) rules;

	struct op_unwind_sources sources;
	struct op_calls calls;
};

static struct step_cache empty_cache(void)
{
	return (struct step_cache){ op_alloc(SMALLEST_CACHE, sizeof(uint64_t)), SMALLEST_CACHE, 0 };
}

struct op_unwind_table *op_unwind_table_load(int fd)
{
	struct op_error ignored;
	auto_elf Elf *elf = op_elf_open(fd, &ignored);
	auto_free struct op_unwind_table *table = op_new(struct op_unwind_table);

	if (!elf || !op_unwind_sources_load(&table->sources, elf, fd))
		return NULL;
	table->cache = empty_cache();
	return op_take(&table);
}

struct op_unwind_table *op_unwind_table_of_jit_code(const struct op_unwind_arch *arch,
						    struct op_cursor eh_frame, uint64_t code_size)
{
	struct op_unwind_table *table = op_new(struct op_unwind_table);

	op_unwind_sources_of_jit_code(&table->sources, arch, eh_frame, code_size);
	table->cache = empty_cache();
	return table;
}

void op_unwind_table_destroy(struct op_unwind_table *table)
{
	if (!table)
		return;
	free(table->cache.slots);
	op_table_deinit(&table->steps);
	op_vector_deinit(&table->rules);
	op_unwind_sources_deinit(&table->sources);
	op_calls_deinit(&table->calls);
	free(table);
}

size_t op_unwind_table_size(const struct op_unwind_table *table)
{
	return sizeof(*table) + table->cache.size * sizeof(*table->cache.slots) +
	       table->steps.raw.capacity * 2 * sizeof(*table->steps.items) +
	       table->rules.count * sizeof(*table->rules.items) +
	       op_unwind_sources_size(&table->sources) + table->calls.size;
}

struct op_text *op_unwind_table_text(struct op_unwind_table *table)
{
	return &table->sources.text;
}

/* A call can be the last instruction of its segment. */
static bool find_address(const struct op_unwind_table *table, struct op_frame_place place,
			 uint64_t *address)
{
	uint64_t back = place.was_called + (place.offset & table->sources.text.arch->thumb_bit);

	if (!op_symtab_address(&table->sources.text.layout, place.offset - back, address))
		return false;
	*address += back;
	return true;
}

static bool is_plain(struct op_rule rule)
{
	return rule.kind == OP_RULE_AT_OFFSET && rule.base == OP_CFA &&
	       rule.value <= -(int32_t)sizeof(uint64_t) && rule.value >= -UINT16_MAX;
}

static uint16_t plain_size(const struct op_unwind_arch *arch, const struct op_step *step,
			   const struct op_rule *rules)
{
	int32_t lowest = step->return_address.value;

	if (arch->word_size != sizeof(uint64_t) || step->kind != OP_FRAME_ORDINARY ||
	    step->cfa.kind != OP_RULE_IS_OFFSET || step->cfa_addend ||
	    !is_plain(step->return_address))
		return 0;
	for (size_t i = 0; i < step->rule_count; i++) {
		if (!is_plain(rules[i]) || rules[i].number == arch->stack_pointer)
			return 0;
		lowest = OP_MIN(lowest, rules[i].value);
	}
	return (uint16_t)-lowest;
}

static bool is_only_record(const struct op_unwind_arch *arch, const struct op_step *step,
			   const struct op_rule *rules)
{
	for (size_t i = 0; i < step->rule_count; i++) {
		if (rules[i].number != arch->frame_pointer && rules[i].kind != OP_RULE_UNDEFINED)
			return false;
	}
	return step->keeps_frame_record && !op_has_link_register(arch) &&
	       op_rules_are_equal(step->cfa, op_rule_is(arch->frame_pointer, 2 * arch->word_size));
}

static uint32_t intern_step(struct op_unwind_table *table, const struct op_row *row)
{
	struct {
		struct op_step step;
		struct op_rule rules[OP_UNWIND_REGISTERS];
	} found;

	found.step = row->step;
	for (unsigned number = 0; number < OP_UNWIND_REGISTERS; number++) {
		if (row->registers[number].kind == OP_RULE_SAME)
			continue;
		found.rules[found.step.rule_count] = row->registers[number];
		found.rules[found.step.rule_count++].number = (uint16_t)number;
	}

	struct op_digest digest = op_digest_bytes(
		&found, sizeof(found.step) + found.step.rule_count * sizeof(*found.rules));
	size_t known = table->steps.count;
	uint32_t index = op_table_intern(&table->steps, &digest);

	if (index == known) {
		found.step.first_rule = (uint32_t)table->rules.count;
		found.step.plain_size =
			plain_size(table->sources.text.arch, &found.step, found.rules);
		found.step.is_only_record =
			is_only_record(table->sources.text.arch, &found.step, found.rules);
		table->steps.items[index].step = found.step;
		for (size_t i = 0; i < found.step.rule_count; i++)
			op_vector_push(&table->rules, found.rules[i]);
	}
	return index;
}

/* The slot that holds the question, or the free one where it belongs. */
static uint64_t *find_slot(const struct step_cache *cache, uint64_t question)
{
	for (size_t at = (question * 0x9e3779b97f4a7c15ULL) >> 40;; at++) {
		uint64_t *slot = &cache->slots[at & (cache->size - 1)];

		if (!*slot || *slot >> STEP_BITS == question)
			return slot;
	}
}

/* Doubles the cache or, once it is as large as it may be, starts again. */
static void make_room(struct op_unwind_table *table)
{
	struct step_cache old = table->cache;
	bool starts_again = old.size == LARGEST_CACHE || table->steps.count >= MAX_STEPS;
	size_t size = starts_again ? old.size : 2 * old.size;

	table->cache = (struct step_cache){ op_alloc(size, sizeof(*old.slots)), size,
					    starts_again ? 0 : old.used };
	for (size_t i = 0; !starts_again && i < old.size; i++) {
		if (old.slots[i])
			*find_slot(&table->cache, old.slots[i] >> STEP_BITS) = old.slots[i];
	}
	free(old.slots);
	if (starts_again) {
		op_table_clear(&table->steps);
		table->rules.count = 0;
	}
}

/* Returns the step's number, or 0 if it takes code that is missing. */
static __attribute__((noinline)) uint32_t work_out_step(struct op_unwind_table *table,
							enum op_unwind_method method,
							struct op_frame_place place)
{
	size_t misses = table->sources.text.misses;
	struct op_row row = { 0 };
	uint64_t address;

	if (find_address(table, place, &address))
		op_unwind_sources_describe(&table->sources, method, address, place.was_called,
					   &row);
	return table->sources.text.misses == misses ? intern_step(table, &row) + 1 : 0;
}

const struct op_step *op_unwind_table_step(struct op_unwind_table *table,
					   enum op_unwind_method method,
					   struct op_frame_place place)
{
	static const struct op_step undescribed = { .kind = OP_FRAME_UNDESCRIBED };
	static const struct op_step pending = { .kind = OP_FRAME_PENDING };
	uint64_t question = (place.offset * OP_UNWIND_METHODS + method) * 2 + place.was_called;

	if (place.offset >= LARGEST_OFFSET)
		return &undescribed;
	if (2 * table->cache.used >= table->cache.size)
		make_room(table);

	uint64_t *slot = find_slot(&table->cache, question);

	if (!*slot) {
		uint32_t number = work_out_step(table, method, place);

		if (!number)
			return &pending;
		*slot = question << STEP_BITS | number;
		table->cache.used++;
	}
	return &table->steps.items[(*slot & STEP_MASK) - 1].step;
}

const struct op_rule *op_unwind_table_rules(const struct op_unwind_table *table,
					    const struct op_step *step)
{
	return step->rule_count ? &table->rules.items[step->first_rule] : NULL;
}

struct op_cursor op_unwind_table_expression(const struct op_unwind_table *table,
					    const struct op_rule *rule)
{
	const struct op_buffer *section = &table->sources.cfi[rule->base].section.bytes;
	struct op_cursor bytes = op_cursor_over(section->items, section->count);

	op_cursor_take(&bytes, (uint32_t)rule->value);
	return op_cursor_bytes(&bytes);
}

bool op_unwind_table_same_function(const struct op_unwind_table *table, uint64_t first,
				   uint64_t second)
{
	const struct op_unwind_sources *sources = &table->sources;

	return !op_symtab_address(&sources->text.layout, first, &first) ||
	       !op_symtab_address(&sources->text.layout, second, &second) ||
	       op_unwind_sources_function(sources, first).start ==
		       op_unwind_sources_function(sources, second).start;
}

/* A byte of the frame's instruction, or 0. */
static uint64_t byte_of(const struct op_unwind_table *table, struct op_frame_place place)
{
	uint64_t address;

	if (!find_address(table, place, &address))
		return 0;
	return (address & ~(uint64_t)table->sources.text.arch->thumb_bit) - place.was_called;
}

static const struct op_call_site *find_site(struct op_unwind_table *table, uint64_t return_offset)
{
	static const struct op_call_site outside_code = { .kind = OP_SITE_NO_CALL };
	uint64_t address;

	if (!find_address(table, (struct op_frame_place){ return_offset, true }, &address))
		return &outside_code;
	return op_calls_site(&table->calls, &table->sources.text, address);
}

static enum op_verdict judge_call(struct op_unwind_table *table, uint64_t return_offset,
				  const struct op_frame_place *callee)
{
	const struct op_call_site *site = find_site(table, return_offset);

	if (!site)
		return OP_VERDICT_PENDING;
	if (site->kind != OP_SITE_DIRECT)
		return site->kind == OP_SITE_NO_CALL ? OP_NO_CALL : OP_MAY_REACH;

	uint64_t target = site->target;
	uint64_t inside = callee ? byte_of(table, *callee) : 0;
	struct op_reach *reach = op_calls_reach(&table->calls, &table->sources.text, target);

	if (!reach)
		return OP_VERDICT_PENDING;
	if (!reach->knows_extent)
		reach->extent = op_unwind_sources_function(&table->sources, target);
	reach->knows_extent = true;

	/* No branch leads to the cases of a switch or to an exception's landing pad. */
	if (inside &&
	    (op_code_range_includes(reach->extent, inside) || op_reach_includes(reach, inside)))
		return OP_REACHES;
	return reach->is_incomplete ? OP_MAY_REACH : OP_CALLS_ELSEWHERE;
}

static enum op_verdict allow_for_planting(struct op_unwind_table *table, uint64_t return_offset,
					  enum op_verdict verdict)
{
	const struct op_frame_place place = { return_offset, true };

	if (verdict != OP_NO_CALL && verdict != OP_CALLS_ELSEWHERE)
		return verdict;

	enum op_frame_kind kind = op_unwind_table_step(table, OP_BY_TABLE, place)->kind;

	if (kind == OP_FRAME_PENDING)
		return OP_VERDICT_PENDING;
	if (kind == OP_FRAME_TRAMPOLINE || kind == OP_FRAME_PLACEHOLDER ||
	    (kind == OP_FRAME_ROOT && verdict == OP_NO_CALL))
		return OP_PLANTED;
	return verdict;
}

enum op_verdict op_unwind_table_check_return(struct op_unwind_table *table, uint64_t return_offset)
{
	const struct op_call_site *site = find_site(table, return_offset);

	if (!site)
		return OP_VERDICT_PENDING;
	return allow_for_planting(table, return_offset,
				  site->kind == OP_SITE_NO_CALL ? OP_NO_CALL : OP_MAY_REACH);
}

enum op_verdict op_unwind_table_check_call(struct op_unwind_table *table, uint64_t return_offset,
					   const struct op_frame_place *callee)
{
	return allow_for_planting(table, return_offset, judge_call(table, return_offset, callee));
}

static uint64_t offset_of(const struct op_unwind_table *table, uint64_t address)
{
	const struct op_code_segment *segment = op_text_segment(&table->sources.text, address);

	return segment ? address - segment->address + segment->offset : LARGEST_OFFSET;
}

/* Finds where the function that starts at this address calls the callee's. */
static bool find_call(struct op_unwind_table *table, uint64_t start, struct op_frame_place callee,
		      struct op_frame_place *caller)
{
	struct op_unwind_sources *sources = &table->sources;
	uint64_t inside = byte_of(table, callee);
	struct op_code_range calling = op_unwind_sources_function(sources, start);
	struct op_code_range wanted = op_unwind_sources_function(sources, inside);
	const struct op_reach *reach = op_calls_reach(&table->calls, &sources->text, start);
	size_t found = 0;

	if (!reach)
		return false;
	op_each (call, &reach->direct_calls) {
		if (!op_code_range_includes(wanted, call->target))
			continue;
		if (!op_code_range_includes(calling, call->key - 1))
			return false;

		/* Of several calls it is not known which one it was, but only the function. */
		*caller = found++ ? (struct op_frame_place){ calling.start, false } :
				    (struct op_frame_place){ call->key, true };
	}
	caller->offset += offset_of(table, start) - start;
	return found;
}

static bool calls_without_record(struct op_unwind_table *table, uint64_t start)
{
	const struct op_reach *reach = op_calls_reach(&table->calls, &table->sources.text, start);

	if (!reach || !reach->direct_calls.count)
		return !reach;

	struct op_frame_place place = { offset_of(table, reach->direct_calls.items[0].key - 1) + 1,
					true };

	return !op_unwind_table_step(table, OP_BY_TABLE, place)->keeps_frame_record;
}

/* Whether it also calls a function that could call the callee unseen by frame pointers. */
static bool may_hide_frame(struct op_unwind_table *table, uint64_t start,
			   struct op_frame_place callee)
{
	enum { MOST_CALLS = 64 };
	struct op_unwind_sources *sources = &table->sources;
	struct op_code_range wanted = op_unwind_sources_function(sources, byte_of(table, callee));
	const struct op_reach *reach = op_calls_reach(&table->calls, &sources->text, start);
	uint64_t targets[MOST_CALLS];
	size_t count = 0;

	if (!reach || reach->direct_calls.count > MOST_CALLS)
		return true;
	op_each (call, &reach->direct_calls) {
		if (!op_code_range_includes(wanted, call->target))
			targets[count++] = call->target;
	}
	for (size_t i = 0; i < count; i++) {
		if (calls_without_record(table, targets[i]))
			return true;
	}
	return false;
}

bool op_unwind_table_find_between(struct op_unwind_table *table, uint64_t return_offset,
				  struct op_frame_place callee, struct op_frame_place *between,
				  bool *is_only_one)
{
	const struct op_call_site *site = find_site(table, return_offset);
	const struct op_go_table *go = table->sources.go;
	struct op_go_function in_go;

	if (!site || site->kind != OP_SITE_DIRECT)
		return false;

	uint64_t start = site->target;

	if (!find_call(table, start, callee, between))
		return false;
	*is_only_one = (go && op_go_find_function(go, start, &in_go)) ||
		       !may_hide_frame(table, start, callee);
	return true;
}

bool op_unwind_table_find_by_closure(struct op_unwind_table *table, struct op_frame_place closure,
				     struct op_frame_place runner, struct op_frame_place *caller)
{
	const struct op_go_table *go = table->sources.go;
	uint64_t start = go ? op_go_find_enclosing(go, byte_of(table, closure)) : 0;

	return start && find_call(table, start, runner, caller);
}
