#include "libutil/command_line.h"

#include "libutil/escape.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"

enum { HELP_WIDTH = 79, HELP_INDENT = 30 };

/* The OProfile release that our commands imitate. Scripts read it from the version line. */
#define INTERFACE_VERSION "1.5.0"

struct option_list {
	OP_VECTOR_FIELDS(struct poptOption);
};

static bool is_end(const struct poptOption *option)
{
	return !option->longName && !option->arg;
}

static void list_options(const struct poptOption *table, struct option_list *list)
{
	for (; !is_end(table); table++) {
		if (table->arg)
			list_options(table->arg, list);
		else
			op_vector_push(list, *table);
	}
}

static bool is_switch(const struct poptOption *option)
{
	return (option->argInfo & POPT_ARG_MASK) == POPT_ARG_NONE && option->argDescrip;
}

static void print_option(const struct poptOption *option, FILE *out)
{
	int column = option->shortName ? fprintf(out, "  -%c, ", option->shortName) :
					 fprintf(out, "      ");
	bool optional = (option->argInfo & POPT_ARGFLAG_OPTIONAL) || is_switch(option);

	column += fprintf(out, "--%s", option->longName);
	if (option->argDescrip)
		column += fprintf(out, optional ? "[=%s]" : "=%s", option->argDescrip);
	if (column > HELP_INDENT - 2) {
		fputc('\n', out);
		column = 0;
	}
	fprintf(out, "%*s", HELP_INDENT - column, "");
	op_print_wrapped(out, option->descrip, HELP_INDENT, HELP_INDENT, HELP_WIDTH);
}

static void print_usage(const struct op_command *command, FILE *out)
{
	fprintf(out, "Usage: %s %s\n", program_invocation_short_name, command->usage);
}

void op_command_print_help(const struct op_command *command, FILE *out)
{
	print_usage(command, out);
	op_print_wrapped(out, command->summary, 0, 0, HELP_WIDTH);
	for (const struct poptOption *group = command->options; !is_end(group); group++) {
		auto_vector struct option_list options = { 0 };

		if (group->descrip)
			fprintf(out, "\n%s:\n", group->descrip);
		list_options(group->arg, &options);
		op_each (option, &options) {
			if (option->descrip)
				print_option(option, out);
		}
	}
	fprintf(out, "\n%s", command->epilogue);
}

/* popt does not accept abbreviated options, but OProfile's operf and ocount do. */
static int expand_abbreviation(poptContext context, const struct option_list *options,
			       struct op_error *err)
{
	const char *typed = poptBadOption(context, POPT_BADOPTION_NOALIAS);
	const char *name = op_after_prefix(typed, "--");
	size_t length = name ? strcspn(name, "=") : 0;
	auto_words struct op_words matches = { 0 };

	for (int is_later = 0; is_later <= 1 && !matches.count; is_later++) {
		op_each (option, options) {
			if (length && strncmp(option->longName, name, length) == 0 &&
			    !!(option->argInfo & OP_IS_LATER) == is_later)
				op_vector_push(&matches, op_format("--%s", option->longName));
		}
	}
	if (!matches.count)
		return op_fail(err, "unknown option %s; see %s --help", typed,
			       program_invocation_short_name);
	if (matches.count > 1) {
		auto_free char *choices = op_words_join(&matches, ", ");

		return op_fail(err, "%s could be any of %s", typed, choices);
	}

	auto_free char *expanded = op_format("%s%s", matches.items[0], name + length);
	const char *stuffed[] = { expanded, NULL };

	poptStuffArgs(context, stuffed);
	return 0;
}

void op_note_obsolete_option(const char *name)
{
	op_log("--%s has no effect: it belonged to OProfile's old kernel driver", name);
}

static enum op_parse_result apply_option(const struct op_command *command,
					 const struct poptOption *option, const char *value,
					 void *state, struct op_error *err)
{
	switch (option->val) {
	case OP_OPTION_HELP:
		op_command_print_help(command, stdout);
		return OP_PARSE_ANSWERED;
	case OP_OPTION_USAGE:
		print_usage(command, stdout);
		return OP_PARSE_ANSWERED;
	case OP_OPTION_VERSION:
		printf("%s: oprofile " INTERFACE_VERSION " compiled on " __DATE__ " (" PACKAGE_NAME
		       " " PACKAGE_VERSION ")\n",
		       program_invocation_short_name);
		return OP_PARSE_ANSWERED;
	case OP_OPTION_OBSOLETE:
		op_note_obsolete_option(option->longName);
		return OP_PARSE_RUN;
	default:
		if (command->handle(state, option->val, value, err) < 0)
			return op_fail_within(err, "--%s", option->longName);
		return OP_PARSE_RUN;
	}
}

/* An option from the command line that has been parsed but not yet applied. */
struct given_option {
	size_t row;
	char *value;
};

struct given_list {
	OP_VECTOR_FIELDS(struct given_option);
};

/* To popt a switch is a flag, so it reports one with a value as an error. */
static bool take_switch(poptContext context, const struct option_list *options,
			struct given_list *given)
{
	const char *name = op_after_prefix(poptBadOption(context, 0), "--") ?: "";
	size_t length = strcspn(name, "=");

	for (size_t row = 0; name[length] && row < options->count; row++) {
		const struct poptOption *option = &options->items[row];

		if (is_switch(option) && strncmp(option->longName, name, length) == 0) {
			op_vector_push(given, ((struct given_option){
						      row, op_strdup(name + length + 1) }));
			return true;
		}
	}
	return false;
}

static int read_options(poptContext context, const struct option_list *options,
			struct given_list *given, struct op_error *err)
{
	for (int result; (result = poptGetNextOpt(context)) != -1;) {
		if (result > 0) {
			struct given_option option = { (size_t)result - 1, poptGetOptArg(context) };

			op_vector_push(given, option);
		} else if (result == POPT_ERROR_UNWANTEDARG &&
			   take_switch(context, options, given)) {
			continue;
		} else if (result != POPT_ERROR_BADOPT) {
			return op_fail(err, "%s: %s; see %s --help",
				       poptBadOption(context, POPT_BADOPTION_NOALIAS),
				       poptStrerror(result), program_invocation_short_name);
		} else if (expand_abbreviation(context, options, err) < 0) {
			return -1;
		}
	}
	return 0;
}

enum op_parse_result op_command_parse(const struct op_command *command, int argc, char **argv,
				      void *state, struct op_words *words, struct op_error *err)
{
	auto_vector struct option_list options = { 0 };
	auto_vector struct given_list given = { 0 };

	list_options(command->options, &options);

	/* popt returns only an option's val. Rows may share an id, so use the row number. */
	auto_free struct poptOption *numbered = op_alloc(options.count + 1, sizeof(*numbered));

	for (size_t row = 0; row < options.count; row++) {
		numbered[row] = options.items[row];
		numbered[row].val = (int)row + 1;
	}

	unsigned flags = command->options_end_at_first_word ? POPT_CONTEXT_POSIXMEHARDER : 0;
	poptContext context = poptGetContext(NULL, argc, (const char **)argv, numbered, flags);
	enum op_parse_result result = read_options(context, &options, &given, err);

	op_each (option, &given) {
		if (result == OP_PARSE_RUN && option->row < options.count)
			result = apply_option(command, &options.items[option->row], option->value,
					      state, err);
		free(option->value);
	}
	for (const char *word; result == OP_PARSE_RUN && (word = poptGetArg(context));) {
		if (words)
			op_words_add(words, word);
		else
			result = op_fail(err, "\"%s\" is not an option; see %s --help", word,
					 program_invocation_short_name);
	}
	poptFreeContext(context);
	return result;
}

char *op_typed_command(int argc, char **argv)
{
	const struct op_words arguments = { .items = argv + 1,
					    .count = (size_t)OP_MAX(argc, 1) - 1 };
	auto_free char *joined = op_words_join(&arguments, " ");

	return op_format("%s%s%s", program_invocation_short_name, *joined ? " " : "", joined);
}

int op_flush_output(FILE *out, struct op_error *err)
{
	bool failed = fflush(out) != 0 || ferror(out);
	int code = errno;

	if (op_check_io_faults(err) < 0)
		return -1;

	/* EPIPE is not an error: the reader has closed the pipe because it has read enough. */
	return failed && code != EPIPE ? op_fail_os(err, code, "cannot write the output") : 0;
}

int op_close_output(FILE *out, int result, struct op_error *err)
{
	if (out != stdout && fclose(out) != 0 && result == 0 && errno != EPIPE)
		return op_fail_os(err, errno, "cannot write the output");
	return result;
}

int op_finish_output(FILE *out, struct op_error *err)
{
	return op_close_output(out, op_flush_output(out, err), err);
}
