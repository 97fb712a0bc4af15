/* opannotate: show the samples of each source line or instruction. */
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "pp/annotate/annotate.h"

enum {
	SOURCE = OP_OPTION_AFTER_QUERY,
	ASSEMBLY,
	CONTEXT,
	THRESHOLD,
	OUTPUT_DIR,
	SEARCH_DIRS,
	BASE_DIRS,
	INCLUDE_FILE,
	EXCLUDE_FILE,
	SYNTAX,
	OBJDUMP_PARAMS,
	OWN_CODE,
	COLOUR,
	NO_PAGER,
};

static const struct poptOption view_options[] = {
	OP_FLAG("source", 's', SOURCE, "by source line"),
	OP_FLAG("assembly", 'a', ASSEMBLY, "by instruction; with -s, between the source lines"),
	OP_VALUE("context", 0, CONTEXT, "N", "show only N lines on each side of a sampled one"),
	OP_VALUE("threshold", 't', THRESHOLD, "PERCENT",
		 "leave out the files, or with -a the functions, below this"),
	OP_SWITCH("own-code", OWN_CODE,
		  "lead with your own hot lines, and count library code where you call it; "
		  "-s does this on a terminal"),
	OP_LATER_VALUE("color", COLOUR, "auto|always|never", "whether to colour the hot lines"),
	OP_LATER_FLAG("no-pager", NO_PAGER, "write straight to the terminal"),
	OP_GROUP(NULL, op_frames_option),
	POPT_TABLEEND
};

static const struct poptOption source_options[] = {
	OP_VALUE("search-dirs", 'd', SEARCH_DIRS, "DIRS", "look for source files here first"),
	OP_VALUE("base-dirs", 'b', BASE_DIRS, "DIRS",
		 "cut these from the recorded paths before looking in the search directories"),
	OP_VALUE("include-file", 0, INCLUDE_FILE, "GLOBS",
		 "only the files with such a name in their path"),
	OP_VALUE("exclude-file", 0, EXCLUDE_FILE, "GLOBS", "not those files"),
	OP_VALUE("output-dir", 'o', OUTPUT_DIR, "DIR", "write each file at its own path below DIR"),
	POPT_TABLEEND
};

static const struct poptOption assembly_options[] = {
	OP_VALUE("syntax", 0, SYNTAX, "att|intel", "for x86; the default is att"),
	OP_VALUE("objdump-params", 0, OBJDUMP_PARAMS, "ARGS", "objdump's -M options"), POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("Views", view_options),
						 OP_GROUP("Source", source_options),
						 OP_GROUP("Assembly", assembly_options),
						 OP_GROUP("Selection", op_selection_options),
						 OP_GROUP("Other", op_location_options),
						 OP_GROUP(NULL, op_no_fleet_option),
						 POPT_TABLEEND };

static int add_objdump_params(struct op_words *options, const char *value, struct op_error *err)
{
	auto_free char *copy = op_strdup(value);
	char *rest = copy;

	for (const char *word; (word = op_next_word(&rest));) {
		const char *list = op_after_prefix(word, "-M") ?:
					   op_after_prefix(word, "--disassembler-options=");

		if (strcmp(word, "-M") == 0 || strcmp(word, "--disassembler-options") == 0)
			list = op_next_word(&rest) ?: "";
		if (!list)
			return op_fail(
				err,
				"\"%s\" cannot be used: opannotate runs no objdump, and takes "
				"only its -M options",
				word);
		if (!*list)
			return op_fail(err, "\"%s\" needs a value, such as intel", word);
		op_words_add_list(options, list);
	}
	return 0;
}

static int set_syntax(struct op_words *options, const char *value, struct op_error *err)
{
	static const char *const syntaxes[] = { "att", "intel", NULL };
	int choice = op_parse_choice(value, syntaxes, err);

	if (choice < 0)
		return -1;
	op_words_add(options, syntaxes[choice]);
	return 0;
}

static int set_context(struct op_annotate_request *request, const char *value, struct op_error *err)
{
	uint64_t lines;

	if (op_parse_number(value, 0, 1000000, &lines, err) < 0)
		return -1;
	request->has_context = true;
	request->context = (unsigned)lines;
	return 0;
}

static int set_when(enum op_when *when, const char *value, const char *const words[],
		    struct op_error *err)
{
	int choice = op_parse_choice(value, words, err);

	if (choice < 0)
		return -1;
	*when = (enum op_when)choice;
	return 0;
}

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct op_annotate_request *request = state;

	switch (id) {
	case SOURCE:
		request->source = true;
		return 0;
	case ASSEMBLY:
		request->assembly = true;
		return 0;
	case OWN_CODE:
		return set_when(&request->own_code, value ?: "on",
				(const char *const[]){ "auto", "on", "off", NULL }, err);
	case COLOUR:
		return set_when(&request->colour, value,
				(const char *const[]){ "auto", "always", "never", NULL }, err);
	case NO_PAGER:
		request->no_pager = true;
		return 0;
	case CONTEXT:
		return set_context(request, value, err);
	case THRESHOLD:
		return op_parse_percent(value, &request->threshold, err);
	case OUTPUT_DIR:
		op_replace_string(&request->output_dir, value);
		return *value ? 0 : op_fail(err, "the path is empty");
	case SEARCH_DIRS:
		op_words_add_list(&request->search.directories, value);
		return 0;
	case BASE_DIRS:
		op_words_add_list(&request->search.bases, value);
		return 0;
	case INCLUDE_FILE:
		op_words_add_list(&request->include_files, value);
		return 0;
	case EXCLUDE_FILE:
		op_words_add_list(&request->exclude_files, value);
		return 0;
	case SYNTAX:
		return set_syntax(&request->disassembler_options, value, err);
	case OBJDUMP_PARAMS:
		return add_objdump_params(&request->disassembler_options, value, err);
	default:
		return op_query_option(&request->query, id, value, err);
	}
}

static const struct op_command opannotate = {
	.usage = "-s|-a [OPTIONS] [SPECIFICATION...]",
	.summary = "Show the samples of each source line or instruction.",
	.options = all_options,
	.epilogue =
		"The specification is opreport's. On a terminal hot lines are coloured, unless\n"
		"NO_COLOR is set, and the pager is $OPSCOPE_PAGER, $PAGER or less.\n"
		"\n"
		"Examples:\n"
		"  opannotate -s --context=3 ./program\n"
		"  opannotate -a -s -i parse_line --syntax=intel\n"
		"  opannotate -s -b /build/app -d ~/src/app -o annotated\n",
	.handle = handle_option,
};

static int check_request(struct op_annotate_request *request, struct op_error *err)
{
	if (!request->source && !request->assembly)
		return op_fail(err, "give --source, --assembly or both");
	if (request->assembly &&
	    (request->output_dir || request->include_files.count || request->exclude_files.count))
		return op_fail(err,
			       "--output-dir, --include-file and --exclude-file are about source "
			       "files; leave out --assembly");
	if (request->assembly || request->output_dir || request->include_files.count ||
	    request->exclude_files.count) {
		if (request->own_code == OP_ALWAYS)
			return op_fail(err,
				       "--own-code chooses the lines itself; leave out -a, -o, "
				       "--include-file and --exclude-file");
		request->own_code = OP_NEVER;
	}
	if (!request->assembly && request->disassembler_options.count)
		return op_fail(err, "--syntax and --objdump-params need --assembly");
	if (request->search.bases.count && !request->search.directories.count)
		return op_fail(err,
			       "--base-dirs needs --search-dirs, to say where the files are now");
	if (!request->source && request->search.directories.count)
		op_log("--search-dirs has no effect without --source");
	if (request->query.grouped_by != OP_GROUPED_BY_APPLICATION)
		op_log("--by has no effect: code is annotated for all applications together");
	if (request->assembly && request->query.frames != OP_FRAMES_NATIVE)
		return op_fail(err,
			       "a script has no instructions; leave out --assembly or --frames");
	if (!request->assembly && !request->query.are_frames_given)
		request->query.frames = OP_FRAMES_BOTH;
	request->query.column_rule = OP_COLUMNS_BY_ANY_ONE;
	request->query.wants_lines = request->source;
	request->query.wants_code = request->assembly;
	return 0;
}

int main(int argc, char **argv)
{
	op_watch_io_faults();

	struct op_annotate_request request = { .command_line = op_typed_command(argc, argv) };
	auto_words struct op_words words = { 0 };
	struct op_error err;
	int result = op_command_parse(&opannotate, argc, argv, &request, &words, &err);

	if (result == OP_PARSE_RUN &&
	    (check_request(&request, &err) < 0 ||
	     op_query_finish(&request.query, &words, &err) < 0 || op_annotate(&request, &err) < 0))
		result = -1;
	if (result < 0)
		op_log_failure(&err);
	op_annotate_request_deinit(&request);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
