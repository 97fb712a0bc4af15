#include "pp/top/table.h"

#include "libutil/terminal.h"
#include "pp/model/stack.h"

struct op_subject op_subject_copy(const struct op_subject *subject)
{
	return (struct op_subject){ subject->kind, subject->name ? op_strdup(subject->name) : NULL,
				    subject->path ? op_strdup(subject->path) : NULL, subject->id };
}

void op_subject_deinit(struct op_subject *subject)
{
	free(subject->name);
	free(subject->path);
	*subject = (struct op_subject){ 0 };
}

bool op_subjects_match(const struct op_subject *a, const struct op_subject *b)
{
	if (!a->kind || a->kind != b->kind || a->id != b->id)
		return false;

	/* A task keeps its id when it takes another name. */
	return a->id || (strcmp(a->name, b->name) == 0 &&
			 (!a->path || !b->path || strcmp(a->path, b->path) == 0));
}

struct op_top_row *op_top_add_row(struct op_top_table *table, const char *format, ...)
{
	struct op_top_row *row = op_vector_add(&table->rows);

	row->text = op_format_arguments(format);
	return row;
}

void op_top_table_deinit(struct op_top_table *table)
{
	op_each (row, &table->rows) {
		free(row->text);
		op_subject_deinit(&row->subject);
	}
	op_vector_deinit(&table->rows);
	free(table->heading);
	free(table->message);
	*table = (struct op_top_table){ 0 };
}

double op_top_share(const struct op_top_input *input, uint64_t weight)
{
	return op_percent(weight, input->profile->columns.items[input->column].total.weight);
}

static bool is_clock(const struct op_top_input *input)
{
	const struct op_profile *profile = input->profile;

	return op_event_is_clock(
		&profile->events.items[profile->columns.items[input->column].event].event);
}

struct op_shown op_top_rate(const struct op_top_input *input, uint64_t weight)
{
	static const char prefixes[] = " kMGT";
	double rate = (double)weight / (double)(input->length_ns ?: 1);
	size_t prefix = 0;
	struct op_shown shown;

	if (is_clock(input)) {
		snprintf(shown.text, sizeof(shown.text), "%.1f", 100 * rate);
		return shown;
	}
	for (rate *= OP_SECOND; rate >= 1000 && prefixes[prefix + 1]; prefix++)
		rate /= 1000;
	snprintf(shown.text, sizeof(shown.text), "%.1f%.*s", rate, prefix > 0, &prefixes[prefix]);
	return shown;
}

const char *op_top_rate_title(const struct op_top_input *input)
{
	if (!is_clock(input))
		return "per s";
	return input->shows_waits ? "time %" : "CPU %";
}

char *op_top_cell(const char *name, size_t width)
{
	auto_free char *fitted = op_fit_text(name, width, OP_CUT_END);

	return op_format("%s%*s", fitted, (int)(width - op_text_width(fitted)), "");
}

struct op_subject op_function_subject(const struct op_profile *profile, uint32_t symbol)
{
	const struct op_symbol *function = &profile->symbols.items[symbol];

	return (struct op_subject){
		OP_A_FUNCTION, op_frame_name(profile, function),
		.path = op_strdup(profile->images.items[function->key.image].image.path)
	};
}

bool *op_find_subject_function(const struct op_top_input *input)
{
	const struct op_profile *profile = input->profile;
	bool *is_chosen = op_alloc(profile->symbols.count, sizeof(*is_chosen));

	for (uint32_t i = 0; i < profile->symbols.count; i++) {
		op_auto(op_subject_deinit) struct op_subject subject =
			op_function_subject(profile, i);

		is_chosen[i] = op_subjects_match(&subject, input->function);
	}
	return is_chosen;
}
