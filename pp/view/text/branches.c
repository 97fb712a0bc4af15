/* --branches lists the branches that were taken most, and those that were mispredicted most. */
#include <inttypes.h>

#include "pp/analysis/threshold.h"
#include "pp/view/layout.h"

/* Without --threshold, this many are shown. */
enum { HOTTEST_SHOWN = 20, MISPREDICTED_SHOWN = 10 };

enum { IMAGE_WIDTH = 16 };

struct branch_list {
	const struct op_profile *profile;
	const struct op_view_options *options;
	OP_VECTOR(struct op_transfer) rows;
	uint64_t count; /* these two are of all branches, whatever -i and -e say */
	uint64_t mispredicted;
};

static const struct op_location *location_at(const struct branch_list *list, uint32_t index)
{
	return &list->profile->locations.items[index];
}

static bool is_wanted(const struct branch_list *list, const struct op_transfer *branch)
{
	const struct op_symbol *symbol =
		&list->profile->symbols.items[location_at(list, branch->key.from)->symbol];

	return !symbol->is_excluded &&
	       (symbol->is_included || !list->options->query->include_symbols.count);
}

/* A run that ends at a branch has taken it, and one that goes past it has not. */
static struct op_shown show_share_taken(const struct branch_list *list, uint32_t branch)
{
	const struct op_location_key *place = &location_at(list, branch)->key;
	struct op_shown shown = { "-" };
	uint64_t reached = 0;
	uint64_t taken = 0;

	op_each (run, &list->profile->straight_runs) {
		const struct op_location_key *first = &location_at(list, run->key.from)->key;
		const struct op_location_key *last = &location_at(list, run->key.to)->key;

		if (last->image != place->image || last->variant != place->variant ||
		    first->offset > place->offset || last->offset < place->offset)
			continue;
		reached += run->count;
		taken += last->offset == place->offset ? run->count : 0;
	}
	if (taken)
		snprintf(shown.text, sizeof(shown.text), "%.1f%%", op_percent(taken, reached));
	return shown;
}

static const char *image_of(const struct branch_list *list, const struct op_location *location)
{
	return op_shown_path(list->options, list->profile->images.items[location->key.image].label);
}

/* The end is named only as far as it differs from the start, which may be NULL. */
static void put_end(struct op_buffer *text, const struct branch_list *list,
		    const struct op_location *end, const struct op_location *start)
{
	const struct op_symbol *symbol = &list->profile->symbols.items[end->symbol];
	bool has_symbol = symbol->key.kind != OP_SYMBOL_NONE && symbol->size;

	if (start && start->key.image != end->key.image)
		op_buffer_printf(text, "%s ", image_of(list, end));
	if (has_symbol && (!start || start->symbol != end->symbol))
		op_buffer_printf(text, "%s", symbol->name);
	if (has_symbol)
		op_buffer_printf(text, "+0x%" PRIx64, end->address - symbol->address);
	if (!has_symbol || list->options->show_address)
		op_buffer_printf(
			text, "%s0x%" PRIx64, has_symbol ? " at " : "",
			op_shown_address(&list->profile->images.items[end->key.image].image,
					 end->address));
	if (end->line.file)
		op_buffer_printf(text, " (%s:%u)", op_shown_path(list->options, end->line.file),
				 end->line.number);
}

static void print_row(const struct branch_list *list, const struct op_transfer *branch,
		      uint64_t part, uint64_t whole, FILE *out)
{
	const struct op_location *from = location_at(list, branch->key.from);
	struct op_text_line line = { out, 0 };
	auto_buffer struct op_buffer ends = { 0 };

	fprintf(out, "%10" PRIu64 "  %5.1f%%  %6s  ", part, op_percent(part, whole),
		show_share_taken(list, branch->key.from).text);
	if (list->mispredicted)
		fprintf(out, "%5.1f%%  ", op_percent(branch->mispredicted, branch->count));
	else
		fprintf(out, "%6s  ", "-");
	put_end(&ends, list, from, NULL);
	op_buffer_printf(&ends, " -> ");
	put_end(&ends, list, location_at(list, branch->key.to), from);
	op_text_line_cell(&line, image_of(list, from), IMAGE_WIDTH);
	op_text_line_cell(&line, op_buffer_text(&ends), 0);
	op_text_line_end(&line);
}

static int compare_counts(const void *left, const void *right)
{
	const struct op_transfer *a = left;
	const struct op_transfer *b = right;

	return OP_COMPARE(b->count, a->count) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

static int compare_mispredictions(const void *left, const void *right)
{
	const struct op_transfer *a = left;
	const struct op_transfer *b = right;

	return OP_COMPARE(b->mispredicted, a->mispredicted) ?: compare_counts(left, right);
}

static void print_table(struct branch_list *list, bool of_mispredictions, FILE *out)
{
	const struct op_view_options *options = list->options;
	uint64_t whole = of_mispredictions ? list->mispredicted : list->count;
	size_t most = of_mispredictions ? MISPREDICTED_SHOWN : HOTTEST_SHOWN;
	size_t shown = 0;

	op_vector_sort(&list->rows, of_mispredictions ? compare_mispredictions : compare_counts);
	if (!options->no_header)
		fprintf(out, "\n%10s  %6s  %6s  %6s  %-*s %s\n",
			of_mispredictions ? "misses" : "count", "share", "taken", "missed",
			IMAGE_WIDTH, "image", "from -> to");
	op_each (branch, &list->rows) {
		uint64_t part = of_mispredictions ? branch->mispredicted : branch->count;

		if (!part || (options->is_threshold_given ?
				      !op_reaches_threshold(options->threshold, part, whole) :
				      shown == most))
			break;
		print_row(list, branch, part, whole, out);
		shown++;
	}
	if (!of_mispredictions && shown < list->rows.count && !options->no_header)
		fprintf(out, "%s more; --threshold and -i choose among them.\n",
			op_show_count(list->rows.count - shown).text);
}

static void print_totals(const struct branch_list *list, FILE *out)
{
	fprintf(out, "The records have %s taken branches. ", op_show_count(list->count).text);
	if (list->mispredicted)
		fprintf(out, "Of those, %s (%.1f%%) were mispredicted.\n",
			op_show_count(list->mispredicted).text,
			op_percent(list->mispredicted, list->count));
	else
		fputs("None is marked as mispredicted; not every PMU tells.\n", out);
}

static int write_branches(const struct op_profile *profile, const struct op_view_options *options,
			  FILE *out, struct op_error *err)
{
	struct branch_list list = { .profile = profile, .options = options };

	(void)err;
	op_each (branch, &profile->branches) {
		list.count += branch->count;
		list.mispredicted += branch->mispredicted;
		if (is_wanted(&list, branch))
			op_vector_push(&list.rows, *branch);
	}
	if (!options->no_header) {
		op_print_preamble(profile, out);
		print_totals(&list, out);
	}
	print_table(&list, false, out);
	if (list.mispredicted && !options->no_header)
		print_table(&list, true, out);
	op_vector_deinit(&list.rows);
	return 0;
}

static int check_branches(const struct op_profile *profile, const struct op_view_options *options,
			  struct op_error *err)
{
	if (!profile->branches.count)
		return op_fail(err,
			       "these samples have no branch records; record with \"operf -b\" "
			       "on a CPU that has LBR or BRBE");
	return op_check_single_event(profile, options, err);
}

static bool is_asked_for(const struct op_view_options *options)
{
	return options->branches;
}

const struct op_view op_branches_view = {
	.format = "text",
	.is_chosen_by = is_asked_for,
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_IS_TEXT | OP_SHOWS_BRANCHES | OP_SHOWS_LINES,
	.check = check_branches,
	.write = write_branches,
};
