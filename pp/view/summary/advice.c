/* The commands that the summary suggests. They choose the same samples, and can be pasted. */
#include "libutil/escape.h"
#include "libutil/terminal.h"
#include "pp/view/summary/sheet.h"

enum { MOST_COMMANDS = 3 };

struct suggestion {
	bool applies;
	bool records;
	const char *command;
	const char *purpose;
};

static void add_option(struct op_words *words, const char *name, const char *value)
{
	if (value)
		op_vector_push(words, op_format("--%s=%s", name, value));
}

static char *quote_selection(const struct op_view_options *options)
{
	const struct op_query *query = options->query;
	auto_words struct op_words words = { 0 };

	add_option(&words, "session-dir", query->session_dir);
	add_option(&words, "fleet", query->fleet_url);
	add_option(&words, "root", query->root);
	op_each (directory, &query->image_path)
		add_option(&words, "image-path", *directory);
	if (query->exclude_dependent)
		op_words_add(&words, "--exclude-dependent");
	op_each (word, &query->typed)
		op_words_add(&words, *word);
	return op_shell_line((const char *const *)words.items, words.count);
}

/* A command is never cut. Its purpose is left out if there is no room. */
static void print_suggestion(struct op_sheet *sheet, const struct suggestion *suggestion,
			     const char *selection)
{
	auto_free char *command = op_format("%s %s", suggestion->command,
					    suggestion->records ? "COMMAND" : selection);
	auto_free char *explained = op_format("%-28s # %s", command, suggestion->purpose);

	op_sheet_label(sheet);
	op_print_escaped(sheet->out,
			 op_text_width(explained) <= sheet->width ? explained : op_trim(command));
	fputc('\n', sheet->out);
}

void op_suggest_commands(struct op_sheet *sheet)
{
	const struct suggestion suggestions[] = {
		{ sheet->was_mostly_off_cpu, true, "sudo operf --wall", "where it waits" },
		{ sheet->has_wakers, false, "opreport --wakers", "who ended the waits" },
		{ sheet->has_lines, false, "opannotate -s", "your source, line by line" },
		{ !sheet->has_stacks, true, "operf -g", "record who calls what" },
		{ true, false, "opreport -o profile.html", "flame graph and timeline" },
		{ sheet->has_stacks, false, "opreport --inclusive -t 5",
		  "functions with their callees" },
		{ true, false, "opreport -l", "all functions" },
	};
	auto_free char *selection = quote_selection(sheet->options);
	size_t shown = 0;

	sheet->label = "Next";
	for (size_t i = 0; i < OP_COUNT_OF(suggestions) && shown < MOST_COMMANDS; i++) {
		if (!suggestions[i].applies)
			continue;
		print_suggestion(sheet, &suggestions[i], selection);
		shown++;
	}
}
