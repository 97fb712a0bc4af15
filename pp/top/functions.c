/* optop's lists of functions: by their own time, with their callees, around one, and waiting. */
#include "libutil/path.h"
#include "pp/analysis/call_tree.h"
#include "pp/analysis/function_table.h"
#include "pp/analysis/ranking.h"
#include "pp/analysis/spots.h"
#include "pp/top/table.h"

enum { IMAGE_WIDTH = 20 };

static char *image_cell(const struct op_top_input *input, uint32_t symbol)
{
	const struct op_profile *profile = input->profile;

	return op_top_cell(
		op_base_name(profile->images.items[profile->symbols.items[symbol].key.image].label),
		IMAGE_WIDTH);
}

/* second and place fill the second and the third column. */
static void add_function(struct op_top_table *table, const struct op_top_input *input,
			 struct op_ranked function, const char *second, const char *place)
{
	struct op_subject subject = op_function_subject(input->profile, (uint32_t)function.key);
	double percent = op_top_share(input, function.weight);
	struct op_top_row *row =
		op_top_add_row(table, "%7.1f %7s  %s  %s", percent, second, place, subject.name);

	row->percent = percent;
	row->subject = subject;
}

static void add_with_rate(struct op_top_table *table, const struct op_top_input *input,
			  uint32_t symbol, uint64_t weight)
{
	auto_free char *image = image_cell(input, symbol);

	add_function(table, input, (struct op_ranked){ symbol, weight },
		     op_top_rate(input, weight).text, image);
}

static void set_heading(struct op_top_table *table, const char *first, const char *second,
			const char *third)
{
	table->heading = op_format("%7s %7s  %-*s  function", first, second, IMAGE_WIDTH, third);
}

static void add_rows(struct op_top_table *table, const struct op_top_input *input,
		     struct op_rows *rows)
{
	op_rows_sort(rows, input->profile, &(struct op_ordering){ 0 });
	op_each (row, rows)
		add_with_rate(table, input, row->key.symbol, row->amounts[input->column].weight);
}

void op_list_functions(struct op_top_table *table, const struct op_top_input *input)
{
	auto_function_table struct op_function_table functions = { 0 };

	op_function_table_build(&functions, input->profile, 0);
	set_heading(table, "self %", op_top_rate_title(input), "image");
	add_rows(table, input, &functions.rows);
}

static bool has_stacks(struct op_top_table *table, const struct op_top_input *input)
{
	struct op_error err;

	if (op_call_tree_check(input->profile, &err) < 0)
		table->message = op_strdup(err.message);
	return !table->message;
}

void op_list_totals(struct op_top_table *table, const struct op_top_input *input)
{
	auto_function_table struct op_function_table functions = { 0 };

	if (!has_stacks(table, input))
		return;
	op_function_table_build(&functions, input->profile, OP_WITH_TOTALS);
	op_rows_sort(&functions.rows, input->profile, &(struct op_ordering){ 0 });
	set_heading(table, "total %", "self %", "image");
	op_each (row, &functions.rows) {
		uint64_t self = op_function_self(&functions, row)[input->column].weight;
		auto_free char *self_share = op_format("%.1f", op_top_share(input, self));
		auto_free char *image = image_cell(input, row->key.symbol);

		add_function(
			table, input,
			(struct op_ranked){ row->key.symbol, row->amounts[input->column].weight },
			self_share, image);
	}
}

static void add_section(struct op_top_table *table, const struct op_top_input *input,
			const char *title, struct op_ranking *functions)
{
	if (!functions->table.count)
		return;
	op_top_add_row(table, "%s", title)->is_heading = true;
	op_ranking_sort(functions);
	op_each (function, &functions->table)
		add_with_rate(table, input, (uint32_t)function->key, function->weight);
}

struct neighbours {
	struct op_ranking callers;
	struct op_ranking itself;
	struct op_ranking callees;
};

/* Under recursion, use the outermost call's caller and the innermost call's callee. */
static void add_neighbours(struct neighbours *neighbours, const struct op_profile *profile,
			   const struct op_inline_frames *frames, const bool *is_chosen,
			   uint64_t weight)
{
	const struct op_inline_frame *outermost = NULL;
	const struct op_inline_frame *innermost = NULL;

	op_each (frame, frames) {
		if (is_chosen[op_frame_function(profile, *frame)]) {
			outermost = outermost ?: frame;
			innermost = frame;
		}
	}
	if (!outermost)
		return;
	if (outermost != frames->items)
		op_ranking_add(&neighbours->callers, op_frame_function(profile, outermost[-1]),
			       weight);
	if (innermost == &frames->items[frames->count - 1])
		op_ranking_add(&neighbours->itself, op_frame_function(profile, *innermost), weight);
	else
		op_ranking_add(&neighbours->callees, op_frame_function(profile, innermost[1]),
			       weight);
}

void op_list_calls(struct op_top_table *table, const struct op_top_input *input)
{
	const struct op_profile *profile = input->profile;
	auto_free bool *is_chosen = op_find_subject_function(input);
	auto_vector struct op_inline_frames frames = { 0 };
	struct neighbours neighbours = { 0 };

	if (!has_stacks(table, input))
		return;
	op_each (sample, &profile->samples) {
		op_expand_stack(profile, sample, &frames);
		add_neighbours(&neighbours, profile, &frames, is_chosen, sample->amount.weight);
	}
	set_heading(table, "share %", op_top_rate_title(input), "image");
	add_section(table, input, "Called from", &neighbours.callers);
	add_section(table, input, "In itself", &neighbours.itself);
	add_section(table, input, "Calls", &neighbours.callees);
	if (!table->rows.count)
		table->message = op_strdup("this function has no samples in this time");
	table->first_choice = 1;
	op_ranking_deinit(&neighbours.callers);
	op_ranking_deinit(&neighbours.itself);
	op_ranking_deinit(&neighbours.callees);
}

void op_list_waits(struct op_top_table *table, const struct op_top_input *input)
{
	const struct op_profile *profile = input->profile;
	auto_own_code struct op_own_code own = { 0 };
	auto_ranking struct op_ranking spots = { 0 };

	op_own_code_init(&own, profile);
	op_each (sample, &profile->samples)
		op_ranking_add(&spots, op_spot_of(&own, sample).key, sample->amount.weight);
	op_ranking_sort(&spots);
	set_heading(table, "share %", op_top_rate_title(input), "state");
	op_each (wait, &spots.table) {
		union op_spot spot = { wait->key };
		auto_free char *state =
			op_top_cell(profile->symbols.items[spot.label].name, IMAGE_WIDTH);

		add_function(table, input, (struct op_ranked){ spot.symbol, wait->weight },
			     op_top_rate(input, wait->weight).text, state);
	}
}
