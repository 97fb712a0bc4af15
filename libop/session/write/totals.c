#include "libop/session/write/totals.h"

#include "libop/session/format/entries.h"

/*
 * MOST_ENTRIES bounds the memory. A total is written only if its parts have at least LEAST_SAVING
 * times as many entries.
 */
enum { MOST_ENTRIES = 128 * 1024, LEAST_SAVING = 3 };

struct sums {
	OP_TABLE(struct op_entry) table;
};

static void sums_deinit(struct sums *sums)
{
	op_table_deinit(&sums->table);
}

/* A moment is a time within its own window, so an entry that has one cannot be added to others. */
static bool add_entries(struct sums *sums, const struct op_entries *entries)
{
	op_each (entry, entries) {
		if (entry->key.moment || sums->table.count == MOST_ENTRIES)
			return false;

		struct op_entry *sum = op_table_get(&sums->table, &entry->key);

		sum->count += entry->count;
		sum->weight += entry->weight;
	}
	return true;
}

bool op_add_up_parts(struct op_segment *segment, const struct op_part *parts, size_t count,
		     struct op_entries *total)
{
	op_auto(sums_deinit) struct sums sums = { 0 };
	auto_vector struct op_entries entries = { 0 };
	struct op_error ignored;
	size_t entries_read = 0;

	for (size_t i = 0; i < count; i++) {
		if (op_segment_read_part(segment, &parts[i], &entries, &ignored) < 0 ||
		    !add_entries(&sums, &entries))
			return false;
		entries_read += entries.count;
	}
	if (segment->damaged_blocks || LEAST_SAVING * sums.table.count > entries_read)
		return false;
	total->count = 0;
	op_each (sum, &sums.table)
		op_vector_push(total, *sum);
	op_entries_sort(total, &entries);
	return true;
}
