#include "pp/top/batch.h"

#include "libutil/escape.h"
#include "libutil/log.h"

static void print_line(const char *text)
{
	op_print_escaped_with_tabs(stdout, text);
	putchar('\n');
}

static void print_screen(const struct op_top *top, uint64_t most_rows, struct op_words *said)
{
	const struct op_top_table *table = &top->table;

	op_each (warning, &top->warnings) {
		if (op_words_contain(said, *warning))
			continue;
		op_log("warning: %s", *warning);
		op_words_add(said, *warning);
	}
	print_line(top->title);
	print_line(top->facts ?: "no samples");
	print_line(table->message ?: table->heading);
	for (size_t i = 0; i < table->rows.count && (!most_rows || i < most_rows); i++)
		print_line(table->rows.items[i].text);
	putchar('\n');
}

int op_top_print(struct op_top *top, uint64_t screens, uint64_t most_rows, struct op_error *err)
{
	auto_words struct op_words said = { 0 };
	const struct op_top_range *range = &top->range;
	uint64_t printed = 0;

	op_top_refresh(top);
	for (int is_new = range->last_ns != 0; !op_top_is_ending; is_new = op_top_poll(top, err)) {
		if (is_new < 0)
			return -1;
		if (is_new) {
			print_screen(top, most_rows, &said);
			printed++;
			if (op_flush_output(stdout, err) < 0)
				return -1;
		}

		/* A reader that has gone is no failure. */
		if (ferror(stdout) || (screens && printed == screens) || range->is_paused)
			return 0;
		if (!range->is_recording)
			return printed ? 0 : op_fail(err, "this recording has no samples");

		const struct timespec wait = op_ns_timespec(op_top_range_wait(range));

		nanosleep(&wait, NULL);
	}
	return 0;
}
