#include "libop/unwind/table.h"

#include "libop/image/elf/elf_symbols.h"
#include "libop/image/elf/plt.h"
#include "libutil/hash.h"
#include "libutil/table.h"

enum { ENTRY_CODE_SIZE = 256, LARGEST_VDSO = 64 * 1024, SIGNPOST_SPACING = 32 };

/*
 * A walk spends most of its time on cache misses in this hash table. So a slot is one word, with
 * the offset above the step's number, and a lookup touches one cache line.
 */
enum { STEP_BITS = 24, SMALLEST_CACHE = 256, LARGEST_CACHE = 512 * 1024, MAX_STEPS = 64 * 1024 };
#define STEP_MASK ((UINT64_C(1) << STEP_BITS) - 1)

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

struct address_range {
	uint64_t start;
	uint64_t size;
};

struct op_unwind_table {
	struct op_eh_frame eh_frame;
	struct op_fde_index index;
	struct op_fde_index signposts; /* every 32nd FDE of the index, for a first search */
	struct op_symtab layout; /* only its segments */
	uint64_t entry;
	uint64_t signal_return; /* a file offset, or 0 */
	OP_VECTOR(struct address_range) stubs;

	struct step_cache cache;
	OP_TABLE(struct distinct_step) steps;
	OP_VECTOR(struct op_rule) rules;
};

/* In the vDSO, or a C library: mov x8, #__NR_rt_sigreturn; svc #0 */
static uint64_t find_arm64_signal_return(int fd)
{
	static const uint8_t code[] = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 };
	auto_free uint8_t *bytes = op_alloc(LARGEST_VDSO, 1);
	ssize_t size = pread(fd, bytes, LARGEST_VDSO, 0);
	const uint8_t *found = size > 0 ? memmem(bytes, (size_t)size, code, sizeof(code)) : NULL;

	return found ? (uint64_t)(found - bytes) : 0;
}

struct op_unwind_table *op_unwind_table_load(int fd)
{
	struct op_error ignored;
	auto_elf Elf *elf = op_elf_open(fd, &ignored);
	GElf_Ehdr file_header;
	GElf_Shdr header;

	if (!elf || !gelf_getehdr(elf, &file_header))
		return NULL;

	struct op_unwind_table *table = op_new(struct op_unwind_table);

	table->cache = (struct step_cache){ op_alloc(SMALLEST_CACHE, sizeof(uint64_t)),
					    SMALLEST_CACHE, 0 };
	table->entry = file_header.e_entry;
	op_elf_read_segments(elf, &table->layout);
	if (op_eh_frame_load(&table->eh_frame, elf, fd))
		op_eh_frame_index(&table->eh_frame, elf, fd, &table->index);
	for (size_t i = 0; i < table->index.count; i += SIGNPOST_SPACING)
		op_vector_push(&table->signposts, table->index.items[i]);
	if (file_header.e_machine == EM_AARCH64)
		table->signal_return = find_arm64_signal_return(fd);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (op_is_plt_section(op_elf_section_name(elf, section, &header)))
			op_vector_push(&table->stubs,
				       ((struct address_range){ header.sh_addr, header.sh_size }));
	}
	return table;
}

void op_unwind_table_destroy(struct op_unwind_table *table)
{
	if (!table)
		return;
	op_buffer_deinit(&table->eh_frame.bytes);
	op_vector_deinit(&table->index);
	op_vector_deinit(&table->signposts);
	op_symtab_deinit(&table->layout);
	op_vector_deinit(&table->stubs);
	free(table->cache.slots);
	op_table_deinit(&table->steps);
	op_vector_deinit(&table->rules);
	free(table);
}

size_t op_unwind_table_size(const struct op_unwind_table *table)
{
	return sizeof(*table) + table->eh_frame.bytes.count +
	       table->index.count * sizeof(*table->index.items) +
	       table->cache.size * sizeof(*table->cache.slots) +
	       table->steps.raw.capacity * 2 * sizeof(*table->steps.items) +
	       table->rules.count * sizeof(*table->rules.items);
}

/* described_up_to is the start of the last FDE before the address, or 0. */
static enum op_step_kind kind_without_cfi(const struct op_unwind_table *table, uint64_t address,
					  uint64_t described_up_to)
{
	op_each (stubs, &table->stubs) {
		if (address - stubs->start < stubs->size)
			return OP_STEP_STUB;
	}
	if (table->signal_return && !table->index.count)
		return OP_STEP_MAYBE_FRAMELESS;
	if (table->entry && address - table->entry < ENTRY_CODE_SIZE &&
	    described_up_to < table->entry)
		return OP_STEP_NEAR_ENTRY;
	return OP_STEP_UNDESCRIBED;
}

/* The FDE of the last function that starts at or before the address, or NULL. */
static const struct op_fde_place *find_function(const struct op_unwind_table *table,
						uint64_t address)
{
	size_t runs = op_vector_count_up_to(&table->signposts, start, address);

	if (!runs)
		return NULL;

	size_t first = (runs - 1) * SIGNPOST_SPACING;
	const struct op_fde_index run = { table->index.items + first,
					  OP_MIN(table->index.count - first, SIGNPOST_SPACING), 0 };
	size_t before = 1;

	/* These lie side by side in memory, so a linear search beats a binary one. */
	for (size_t i = 1; i < run.count; i++)
		before += run.items[i].start <= address;
	return &run.items[before - 1];
}

bool op_unwind_table_same_function(const struct op_unwind_table *table, uint64_t first,
				   uint64_t second)
{
	uint64_t first_address;
	uint64_t second_address;

	return !op_symtab_address(&table->layout, first, &first_address) ||
	       !op_symtab_address(&table->layout, second, &second_address) ||
	       find_function(table, first_address) == find_function(table, second_address);
}

static struct op_step describe(const struct op_unwind_table *table, uint64_t offset,
			       struct op_cfi_row *row)
{
	struct op_fde fde;
	uint64_t address;
	uint64_t next;

	/* The byte before the trampoline counts too, since a return address is looked up there. */
	if (table->signal_return && offset + 1 - table->signal_return <= 8)
		return (struct op_step){ .kind = OP_STEP_SIGNAL_RETURN };
	if (!op_symtab_address(&table->layout, offset, &address))
		return (struct op_step){ .kind = OP_STEP_DAMAGED };

	const struct op_fde_place *place = find_function(table, address);

	if (place && (!op_eh_frame_entry(&table->eh_frame, place->offset, &fde, &next) ||
		      fde.start != place->start))
		return (struct op_step){ .kind = OP_STEP_DAMAGED };
	if (!place || address >= fde.end)
		return (struct op_step){ .kind = kind_without_cfi(table, address,
								  place ? place->start : 0) };
	if (!op_cfi_find_row(&table->eh_frame, &fde, address, row))
		return (struct op_step){ .kind = OP_STEP_DAMAGED };
	if (row->is_outermost)
		return (struct op_step){ .kind = OP_STEP_ROOT };
	return (struct op_step){ OP_STEP_RULES, fde.is_signal_frame,
				 (uint8_t)OP_MIN(fde.return_register, UINT8_MAX), .cfa = row->cfa };
}

static uint32_t intern_step(struct op_unwind_table *table, uint64_t offset)
{
	struct op_cfi_row row = { 0 };
	struct {
		struct op_step step;
		struct op_rule rules[OP_UNWIND_REGISTERS];
	} found;

	found.step = describe(table, offset, &row);
	for (size_t i = 0; found.step.kind == OP_STEP_RULES && i < OP_UNWIND_REGISTERS; i++) {
		if (row.registers[i].kind != OP_RULE_SAME)
			found.rules[found.step.rule_count++] = row.registers[i];
	}

	struct op_digest digest = op_digest_bytes(
		&found, sizeof(found.step) + found.step.rule_count * sizeof(*found.rules));
	size_t known = table->steps.count;
	uint32_t index = op_table_intern(&table->steps, &digest);

	if (index == known) {
		found.step.first_rule = (uint32_t)table->rules.count;
		table->steps.items[index].step = found.step;
		for (size_t i = 0; i < found.step.rule_count; i++)
			op_vector_push(&table->rules, found.rules[i]);
	}
	return index;
}

/* The slot that holds the offset, or the free one where it belongs. */
static uint64_t *find_slot(const struct step_cache *cache, uint64_t offset)
{
	for (size_t at = (offset * 0x9e3779b97f4a7c15ULL) >> 40;; at++) {
		uint64_t *slot = &cache->slots[at & (cache->size - 1)];

		if (!*slot || *slot >> STEP_BITS == offset)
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

const struct op_step *op_unwind_table_step(struct op_unwind_table *table, uint64_t offset)
{
	static const struct op_step beyond_any_file = { .kind = OP_STEP_DAMAGED };

	if (offset >> (64 - STEP_BITS))
		return &beyond_any_file;
	if (2 * table->cache.used >= table->cache.size)
		make_room(table);

	uint64_t *slot = find_slot(&table->cache, offset);

	if (!*slot) {
		*slot = offset << STEP_BITS | (intern_step(table, offset) + 1);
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
	struct op_cursor bytes =
		op_cursor_over(table->eh_frame.bytes.items, table->eh_frame.bytes.count);

	op_cursor_take(&bytes, (uint32_t)rule->value);
	return op_cursor_bytes(&bytes);
}
