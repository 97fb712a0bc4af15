/* --by=thread has a row for each thread's name. With wall time it shows the three states. */
#include <inttypes.h>

#include "pp/analysis/threshold.h"
#include "pp/model/labels.h"
#include "pp/view/layout.h"

enum { APPLICATION_WIDTH = 25 };

struct row_key {
	uint32_t name;
	uint32_t program;
};

struct row {
	struct row_key key;
	struct op_amount amount;
	uint64_t by_state[OP_THREAD_STATES];
	size_t threads; /* 0 if the recording does not tell them apart */
};

/* One thread's part in one row. */
struct member {
	struct {
		uint32_t row;
		uint32_t thread;
	} key;
	uint64_t weight;
};

struct members {
	OP_TABLE(struct member) table;
};

struct rows {
	OP_TABLE(struct row) table;
};

/* A thread that was renamed has time in several rows. It is counted in its heaviest. */
static void count_threads(struct rows *rows, const struct members *members, size_t thread_count)
{
	auto_free const struct member **heaviest = op_alloc(thread_count + 1, sizeof(void *));

	op_each (member, &members->table) {
		const struct member **known = &heaviest[member->key.thread];

		if (!*known || member->weight > (*known)->weight)
			*known = member;
	}
	for (size_t thread = OP_NO_THREAD + 1; thread <= thread_count; thread++) {
		if (heaviest[thread])
			rows->table.items[heaviest[thread]->key.row].threads++;
	}
}

static void add_up(struct rows *rows, const struct op_profile *profile)
{
	struct members members = { 0 };

	op_each (sample, &profile->samples) {
		const struct op_origin *origin = op_sample_origin(profile, sample);
		struct row_key key = { origin->pool, origin->key.program };
		struct member member = { .key = { op_table_intern(&rows->table, &key),
						  origin->key.thread } };
		struct row *row = &rows->table.items[member.key.row];

		op_amount_add(&row->amount, sample->amount);
		row->by_state[op_sample_activity(profile, sample).state] += sample->amount.weight;
		op_table_get(&members.table, &member.key)->weight += sample->amount.weight;
	}
	count_threads(rows, &members, profile->tasks.threads.count);
	op_table_deinit(&members.table);
}

/* Those that did the most work come first. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct op_profile *profile = context;
	const struct row *a = left;
	const struct row *b = right;

	if (a->by_state[OP_THREAD_RUNNING] != b->by_state[OP_THREAD_RUNNING])
		return OP_COMPARE(b->by_state[OP_THREAD_RUNNING], a->by_state[OP_THREAD_RUNNING]);
	if (a->amount.weight != b->amount.weight)
		return OP_COMPARE(b->amount.weight, a->amount.weight);
	return strcmp(op_string_pool_text(&profile->strings, a->key.name),
		      op_string_pool_text(&profile->strings, b->key.name));
}

static void print_heading(const struct op_profile *profile, FILE *out)
{
	op_print_preamble(profile, out);
	if (op_column_is_wall_time(profile, 0))
		fprintf(out, "%11s %7s %11s %11s %11s", "seconds", "%", "running", "runnable",
			"waiting");
	else
		fprintf(out, "%11s %7s", "samples", "%");
	fprintf(out, " %8s  %-*s%s\n", "threads", APPLICATION_WIDTH, "app name", "thread");
}

static void print_row(const struct op_profile *profile, const struct op_view_options *options,
		      const struct row *row, FILE *out)
{
	const char *program = op_string_pool_text(&profile->strings, row->key.program);
	double percent = op_percent(row->amount.weight, profile->columns.items[0].total.weight);
	struct op_text_line line = { .out = out };

	if (op_column_is_wall_time(profile, 0)) {
		fprintf(out, "%11s %7.2f", op_show_seconds(row->amount.weight).text, percent);
		for (size_t state = 0; state < OP_THREAD_STATES; state++)
			fprintf(out, " %11s", op_show_seconds(row->by_state[state]).text);
	} else {
		fprintf(out, "%11" PRIu64 " %7.2f", row->amount.count, percent);
	}
	if (row->threads)
		fprintf(out, " %8zu  ", row->threads);
	else
		fprintf(out, " %8s  ", "-");
	op_text_line_cell(&line, op_shown_path(options, program), APPLICATION_WIDTH);
	op_text_line_cell(&line, op_string_pool_text(&profile->strings, row->key.name), 0);
	op_text_line_end(&line);
}

static int write_threads(const struct op_profile *profile, const struct op_view_options *options,
			 FILE *out, struct op_error *err)
{
	struct rows rows = { 0 };

	(void)err;
	add_up(&rows, profile);
	op_vector_sort_with(&rows.table, compare_rows, profile);
	if (!options->no_header)
		print_heading(profile, out);
	op_each (row, &rows.table) {
		if (op_any_column_reaches(profile, options->threshold, &row->amount, NULL))
			print_row(profile, options, row, out);
	}
	op_table_deinit(&rows.table);
	return 0;
}

static bool is_asked_for(const struct op_view_options *options)
{
	return options->query->grouped_by == OP_GROUPED_BY_THREAD;
}

const struct op_view op_threads_view = {
	.format = "text",
	.is_chosen_by = is_asked_for,
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_IS_TEXT | OP_FOLDS_IDLE_THREADS,
	.check = op_check_single_event,
	.write = write_threads,
};
