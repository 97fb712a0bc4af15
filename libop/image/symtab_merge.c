#include "libop/image/symtab_merge.h"

static bool has_name(const struct op_symtab *symtab, const struct op_symbol_range *range)
{
	return *op_symtab_name(symtab, range);
}

static bool have_same_segments(const struct op_symtab *a, const struct op_symtab *b)
{
	size_t size = a->segments.count * sizeof(*a->segments.items);

	return a->segments.count == b->segments.count &&
	       (!size || memcmp(a->segments.items, b->segments.items, size) == 0);
}

/* Whether a named range of one starts where the other has a different name. */
static bool renames(const struct op_symtab *one, const struct op_symtab *other)
{
	op_each (range, &one->ranges) {
		const struct op_symbol_range *there = op_symtab_find(other, range->start);

		if (there && has_name(one, range) && has_name(other, there) &&
		    strcmp(op_symtab_name(one, range), op_symtab_name(other, there)) != 0)
			return true;
	}
	return false;
}

bool op_symtabs_disagree(const struct op_symtab *known, const struct op_symtab *later)
{
	return !have_same_segments(known, later) || renames(known, later) || renames(later, known);
}

/* Fills gaps with the named ranges of from, or with its unnamed ones if named is false. */
static void fill_gaps_with(struct op_symtab *symtab, const struct op_symtab *from, bool named)
{
	struct op_symtab filler = { .names = from->names };

	op_each (range, &from->ranges) {
		if (has_name(from, range) == named)
			op_vector_push(&filler.ranges, *range);
	}
	op_symtab_fill_gaps(symtab, &filler);
	op_vector_deinit(&filler.ranges);
}

void op_symtab_add_missing(struct op_symtab *known, const struct op_symtab *later)
{
	struct op_symtab merged = { 0 };

	fill_gaps_with(&merged, known, true);
	fill_gaps_with(&merged, later, true);
	fill_gaps_with(&merged, known, false);
	fill_gaps_with(&merged, later, false);
	op_vector_deinit(&known->ranges);
	op_buffer_deinit(&known->names);
	known->ranges = merged.ranges;
	known->names = merged.names;
	known->source = OP_MAX(known->source, later->source);
}
