/* Loads an unwind table, and caches its steps. */
#include "libop/unwind/table.h"

#include "libop/unwind/table_private.h"

/*
 * A walk spends most of its time on cache misses in this hash table. So a slot is one word, with
 * the key in its high bits and the step's number in its low bits, and a lookup touches one cache
 * line.
 */
enum { STEP_BITS = 20, SMALLEST_CACHE = 256, LARGEST_CACHE = 512 * 1024, MAX_STEPS = 64 * 1024 };
#define STEP_MASK ((UINT64_C(1) << STEP_BITS) - 1)

static struct op_step_cache empty_cache(void)
{
	return (struct op_step_cache){ op_alloc(SMALLEST_CACHE, sizeof(uint64_t)), SMALLEST_CACHE,
				       0 };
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

/* A call can be the last instruction of its segment, so look up the byte before it. */
bool op_unwind_table_address(const struct op_unwind_table *table, struct op_frame_place place,
			     uint64_t *address)
{
	uint64_t back = place.was_called + (place.offset & table->sources.text.arch->thumb_bit);

	if (!op_symtab_address(&table->sources.text.layout, place.offset - back, address))
		return false;
	*address += back;
	return true;
}

uint64_t op_unwind_table_instruction(const struct op_unwind_table *table,
				     struct op_frame_place place)
{
	uint64_t address;

	if (!op_unwind_table_address(table, place, &address))
		return 0;
	return (address & ~(uint64_t)table->sources.text.arch->thumb_bit) - place.was_called;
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

static uint32_t intern_step(struct op_unwind_table *table, const struct op_unwind_row *row)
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

/* The slot that holds the key, or the free one where it belongs. */
static uint64_t *find_slot(const struct op_step_cache *cache, uint64_t key)
{
	for (size_t at = (key * 0x9e3779b97f4a7c15ULL) >> 40;; at++) {
		uint64_t *slot = &cache->slots[at & (cache->size - 1)];

		if (!*slot || *slot >> STEP_BITS == key)
			return slot;
	}
}

/* Doubles the cache, or empties it if it has reached its limits. */
static void make_room(struct op_unwind_table *table)
{
	struct op_step_cache old = table->cache;
	bool must_clear = old.size == LARGEST_CACHE || table->steps.count >= MAX_STEPS;
	size_t size = must_clear ? old.size : 2 * old.size;

	table->cache = (struct op_step_cache){ op_alloc(size, sizeof(*old.slots)), size,
					       must_clear ? 0 : old.used };
	for (size_t i = 0; !must_clear && i < old.size; i++) {
		if (old.slots[i])
			*find_slot(&table->cache, old.slots[i] >> STEP_BITS) = old.slots[i];
	}
	free(old.slots);
	if (must_clear) {
		op_table_clear(&table->steps);
		table->rules.count = 0;
	}
}

/* Returns the step's number, or 0 if that needs code which has not been read yet. */
static __attribute__((noinline)) uint32_t compute_step(struct op_unwind_table *table,
						       enum op_unwind_method method,
						       struct op_frame_place place)
{
	size_t misses = table->sources.text.misses;
	struct op_unwind_row row = { 0 };
	uint64_t address;

	if (op_unwind_table_address(table, place, &address))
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
	uint64_t key = (place.offset * OP_UNWIND_METHODS + method) * 2 + place.was_called;

	if (place.offset >= OP_UNWIND_OFFSET_LIMIT)
		return &undescribed;
	if (2 * table->cache.used >= table->cache.size)
		make_room(table);

	uint64_t *slot = find_slot(&table->cache, key);

	if (!*slot) {
		uint32_t number = compute_step(table, method, place);

		if (!number)
			return &pending;
		*slot = key << STEP_BITS | number;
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
	struct op_cursor bytes = op_buffer_cursor(section);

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
