#include "libop/image/symtab.h"

#include "libutil/sort.h"

void op_symtab_deinit(struct op_symtab *symtab)
{
	op_vector_deinit(&symtab->segments);
	op_vector_deinit(&symtab->ranges);
	op_buffer_deinit(&symtab->names);
	op_vector_deinit(&symtab->fingerprints);
	symtab->source = OP_SYMBOLS_NONE;
}

bool op_symtab_address(const struct op_symtab *symtab, uint64_t offset, uint64_t *address)
{
	op_each (segment, &symtab->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

const struct op_code_segment *op_symtab_segment(const struct op_symtab *symtab, uint64_t address)
{
	op_each (segment, &symtab->segments) {
		if (address - segment->address < segment->size)
			return segment;
	}
	return NULL;
}

const struct op_symbol_range *op_symtab_find(const struct op_symtab *symtab, uint64_t address)
{
	size_t before = op_vector_count_up_to(&symtab->ranges, start, address);

	if (!before || address >= symtab->ranges.items[before - 1].end)
		return NULL;
	return &symtab->ranges.items[before - 1];
}

size_t op_symtab_add_name(struct op_symtab *symtab, const char *name, size_t length)
{
	size_t offset = symtab->names.count;

	op_buffer_append(&symtab->names, name, length);
	op_buffer_append(&symtab->names, "", 1);
	return offset;
}

void op_symtab_fill_gaps(struct op_symtab *symtab, const struct op_symtab *filler)
{
	typeof(symtab->ranges) merged = { 0 };
	size_t next = 0;

	if (!filler->ranges.count)
		return;
	op_each (range, &filler->ranges) {
		struct op_symbol_range piece = *range;
		const char *name = op_symtab_name(filler, range);

		while (next < symtab->ranges.count &&
		       symtab->ranges.items[next].end <= range->start)
			op_vector_push(&merged, symtab->ranges.items[next++]);
		if (next < symtab->ranges.count)
			piece.end = OP_MIN(piece.end, symtab->ranges.items[next].start);
		if (piece.end <= piece.start)
			continue;
		piece.name = op_symtab_add_name(symtab, name, strlen(name));
		op_vector_push(&merged, piece);
	}
	while (next < symtab->ranges.count)
		op_vector_push(&merged, symtab->ranges.items[next++]);
	op_vector_deinit(&symtab->ranges);
	symtab->ranges = merged;
}

/* Lower is better: exported, then the fewest leading underscores, then not weak. */
static size_t alias_rank(const struct op_raw_symbol *symbol, const char *name)
{
	size_t visibility = symbol->binding == OP_BIND_WEAK ? OP_BIND_GLOBAL : symbol->binding;
	size_t underscores = OP_MIN(strspn(name, "_"), 7);

	return visibility * 16 + underscores * 2 + (symbol->binding == OP_BIND_WEAK);
}

/* Among aliases at one address, the preferred name comes first. */
static int compare_aliases(const void *left, const void *right, void *context)
{
	const struct op_raw_symbol *a = left;
	const struct op_raw_symbol *b = right;
	const struct op_symtab *symtab = context;

	if (a->sizeless != b->sizeless)
		return OP_COMPARE(a->sizeless, b->sizeless);
	if (a->end != b->end)
		return OP_COMPARE(b->end, a->end);

	const char *a_name = (const char *)symtab->names.items + a->name;
	const char *b_name = (const char *)symtab->names.items + b->name;
	size_t a_rank = alias_rank(a, a_name);
	size_t b_rank = alias_rank(b, b_name);

	if (a_rank != b_rank)
		return OP_COMPARE(a_rank, b_rank);
	if (strlen(a_name) != strlen(b_name))
		return OP_COMPARE(strlen(a_name), strlen(b_name));
	return strcmp(a_name, b_name);
}

static void sort_symbols(struct op_symtab *symtab, struct op_raw_symbols *symbols)
{
	struct op_raw_symbol *items = symbols->items;

	op_vector_sort_by(symbols, address);
	for (size_t first = 0, end = 0; first < symbols->count; first = end) {
		while (end < symbols->count && items[end].address == items[first].address)
			end++;
		if (end - first > 1)
			qsort_r(&items[first], end - first, sizeof(*items), compare_aliases,
				symtab);
	}
}

struct sweep {
	struct op_symtab *symtab;
	struct op_raw_symbols open; /* symbols that cover the current position, innermost last */
	uint64_t position;
};

/* Assigns the addresses up to limit to the innermost open symbols, and closes those that end. */
static void sweep_to(struct sweep *sweep, uint64_t limit)
{
	while (sweep->open.count) {
		const struct op_raw_symbol *inner = &sweep->open.items[sweep->open.count - 1];
		uint64_t end = OP_MIN(inner->end, limit);

		if (sweep->position < end) {
			struct op_symbol_range range = { sweep->position, end, inner->address,
							 inner->name };

			op_vector_push(&sweep->symtab->ranges, range);
			sweep->position = end;
		}
		if (inner->end > limit && !inner->sizeless)
			break;
		sweep->open.count--;
	}
	sweep->position = limit;
}

void op_symtab_build(struct op_symtab *symtab, struct op_raw_symbols *symbols)
{
	struct sweep sweep = { .symtab = symtab };

	sort_symbols(symtab, symbols);
	symtab->ranges.count = 0;
	op_vector_reserve(&symtab->ranges, symbols->count);
	op_each (symbol, symbols) {
		if (symbol > symbols->items && symbol[-1].address == symbol->address)
			continue;

		/* A symbol of size 0 inside a function is only a label, so skip it. */
		const struct op_raw_symbol *outer =
			sweep.open.count ? &sweep.open.items[sweep.open.count - 1] : NULL;

		if (symbol->sizeless && outer && !outer->sizeless && outer->end > symbol->address)
			continue;
		sweep_to(&sweep, symbol->address);
		if (!symbol->sizeless || !sweep.open.count)
			op_vector_push(&sweep.open, *symbol);
	}
	sweep_to(&sweep, UINT64_MAX);
	op_vector_deinit(&sweep.open);
}
