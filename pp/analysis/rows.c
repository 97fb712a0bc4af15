#include "pp/analysis/rows.h"

#include <math.h>

#include "libutil/path.h"
#include "pp/model/comparison.h"

struct sorter {
	const struct op_profile *profile;
	const struct op_ordering *ordering;
	unsigned grouping;
	double old_scale; /* with by_change, in units of the new side's */
};

static struct op_row_key cut_to(struct op_row_key key, unsigned grouping)
{
	struct op_row_key cut;

	memset(&cut, 0, sizeof(cut));
	if (grouping & OP_BY_APPLICATION)
		cut.application = key.application;
	if (grouping & OP_BY_IMAGE)
		cut.image = key.image;
	if (grouping & OP_BY_SYMBOL)
		cut.symbol = key.symbol;
	if (grouping & OP_BY_ADDRESS)
		cut.address = key.address;
	return cut;
}

static int compare_keys(const void *left, const void *right)
{
	const struct op_row_key *a = left;
	const struct op_row_key *b = right;

	if (a->application != b->application)
		return OP_COMPARE((uintptr_t)a->application, (uintptr_t)b->application);
	if (a->image != b->image)
		return OP_COMPARE(a->image, b->image);
	return a->symbol != b->symbol ? OP_COMPARE(a->symbol, b->symbol) :
					OP_COMPARE(a->address, b->address);
}

void op_rows_build(struct op_rows *rows, const struct op_profile *profile, unsigned grouping)
{
	OP_TABLE(struct op_row) table = { 0 };
	auto_free uint32_t *row_of = op_alloc(profile->samples.count, sizeof(*row_of));
	size_t columns = op_profile_width(profile);

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];
		const struct op_location *location = op_sample_location(profile, sample);
		uint32_t symbol = profile->symbols.items[location->symbol].counts_as;
		struct op_row_key whole = { .application = op_sample_application(profile, sample),
					    .image = profile->symbols.items[symbol].key.image,
					    .symbol = symbol,
					    .address = location->address };
		struct op_row_key key = cut_to(whole, grouping);

		row_of[i] = op_table_intern(&table, &key);
		table.items[row_of[i]].location = sample->key.location;
	}

	*rows = (struct op_rows){ .grouping = grouping };
	rows->storage = op_alloc(table.count, columns * sizeof(*rows->storage));
	for (size_t i = 0; i < table.count; i++)
		op_vector_push(rows,
			       ((struct op_row){ table.items[i].key, rows->storage + i * columns,
						 .location = table.items[i].location }));
	for (size_t i = 0; i < profile->samples.count; i++)
		op_add_sample_to_row(&rows->storage[row_of[i] * columns], profile,
				     &profile->samples.items[i]);
	op_table_deinit(&table);
	op_rows_sort_by_key(rows);
}

void op_rows_sort_by_key(struct op_rows *rows)
{
	op_vector_sort(rows, compare_keys);
}

void op_rows_coarsen(struct op_rows *coarse, const struct op_rows *fine,
		     const struct op_profile *profile, unsigned grouping)
{
	size_t columns = op_profile_width(profile);

	*coarse = (struct op_rows){ .grouping = grouping };
	coarse->storage = op_alloc(fine->count, columns * sizeof(*coarse->storage));
	op_each (row, fine) {
		struct op_row_key key = cut_to(row->key, grouping);

		if (!coarse->count ||
		    compare_keys(&key, &coarse->items[coarse->count - 1].key) != 0)
			op_vector_push(
				coarse,
				((struct op_row){ key, coarse->storage + coarse->count * columns,
						  .location = row->location }));
		op_amounts_add(coarse->items[coarse->count - 1].amounts, row->amounts, columns);
	}
}

void op_rows_deinit(struct op_rows *rows)
{
	free(rows->storage);
	op_vector_deinit(rows);
}

static int compare_with_parent(const struct op_row *row, const struct op_row *parent,
			       unsigned grouping)
{
	struct op_row_key key = cut_to(row->key, grouping);

	return compare_keys(&key, &parent->key);
}

struct op_rows op_rows_within(const struct op_rows *rows, const struct op_row *parent,
			      unsigned parent_grouping)
{
	size_t first = 0;

	for (size_t end = rows->count; first < end;) {
		size_t middle = first + (end - first) / 2;

		if (compare_with_parent(&rows->items[middle], parent, parent_grouping) < 0)
			first = middle + 1;
		else
			end = middle;
	}

	struct op_rows within = { .items = rows->items + first, .grouping = rows->grouping };

	while (first + within.count < rows->count &&
	       compare_with_parent(&within.items[within.count], parent, parent_grouping) == 0)
		within.count++;
	return within;
}

int op_ordering_add(struct op_ordering *ordering, const char *list, struct op_error *err)
{
	static const char *const names[] = { "sample", "image", "app-name", "symbol",
					     "debug",  "vma",	NULL };
	auto_words struct op_words words = { 0 };

	op_words_add_list(&words, list);
	op_each (word, &words) {
		int key = op_parse_choice(*word, names, err);

		if (key < 0)
			return -1;
		if (ordering->first_count < OP_SORT_KEYS)
			ordering->first[ordering->first_count++] = (enum op_sort_key)key;
	}
	return 0;
}

static int compare_paths(const struct sorter *sorter, const char *a, const char *b)
{
	if (a == b)
		return 0;
	if (sorter->ordering->whole_paths)
		return strcmp(a, b);
	return strcmp(op_base_name(a), op_base_name(b)) ?: strcmp(a, b);
}

/* In a comparison, a function that is gone is sorted by its old weight. */
static uint64_t sorted_weight(const struct op_profile *profile, const struct op_row *row,
			      size_t column)
{
	if (row->amounts[column].weight || !op_profile_is_comparison(profile))
		return row->amounts[column].weight;
	return row->amounts[profile->columns.count + column].weight;
}

static double size_of_change(const struct sorter *sorter, const struct op_row *row)
{
	return fabs((double)row->amounts[OP_NEW].weight -
		    (double)row->amounts[OP_OLD].weight * sorter->old_scale);
}

static int compare_by(const struct sorter *sorter, enum op_sort_key key, const struct op_row *a,
		      const struct op_row *b)
{
	const struct op_profile *profile = sorter->profile;
	const struct op_symbol *a_symbol = &profile->symbols.items[a->key.symbol];
	const struct op_symbol *b_symbol = &profile->symbols.items[b->key.symbol];

	switch (key) {
	case OP_SORT_SAMPLES:
		if (sorter->ordering->by_change &&
		    size_of_change(sorter, a) != size_of_change(sorter, b))
			return OP_COMPARE(size_of_change(sorter, b), size_of_change(sorter, a));
		for (size_t column = 0; column < OP_MAX(profile->columns.count, 1); column++) {
			uint64_t a_weight = sorted_weight(profile, a, column);
			uint64_t b_weight = sorted_weight(profile, b, column);

			if (a_weight != b_weight)
				return OP_COMPARE(b_weight, a_weight);
		}
		return OP_COMPARE(a->depth, b->depth);
	case OP_SORT_IMAGE:
		if (!(sorter->grouping & OP_BY_IMAGE))
			return compare_paths(sorter, a->key.application, b->key.application);
		return compare_paths(sorter, profile->images.items[a->key.image].label,
				     profile->images.items[b->key.image].label);
	case OP_SORT_APPLICATION:
		return compare_paths(sorter, a->key.application, b->key.application);
	case OP_SORT_SYMBOL:
		return strcmp(a_symbol->name, b_symbol->name);
	case OP_SORT_LINE:
		return compare_paths(sorter, a_symbol->line.file ?: "", b_symbol->line.file ?: "") ?:
			       OP_COMPARE(a_symbol->line.number, b_symbol->line.number);
	default:
		return OP_COMPARE(a_symbol->address, b_symbol->address);
	}
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct sorter *sorter = context;
	const struct op_ordering *ordering = sorter->ordering;
	int order = 0;

	for (size_t i = 0; !order && i < ordering->first_count; i++)
		order = compare_by(sorter, ordering->first[i], a, b);
	for (enum op_sort_key key = 0; !order && key < OP_SORT_KEYS; key++)
		order = compare_by(sorter, key, a, b);
	return ordering->reverse ? -order : order;
}

void op_rows_sort(struct op_rows *rows, const struct op_profile *profile,
		  const struct op_ordering *ordering)
{
	const struct sorter sorter = { profile, ordering, rows->grouping,
				       op_side_scale(profile, OP_OLD) /
					       op_side_scale(profile, OP_NEW) };

	op_vector_sort_with(rows, compare_rows, &sorter);
}
