/* opgprof: write one binary's profile for GNU gprof. */
#include "libutil/io_fault.h"
#include "libutil/units.h"
#include "pp/gprof/export.h"

enum { OUTPUT_FILENAME = OP_OPTION_AFTER_QUERY, THRESHOLD };

static const struct poptOption output_options[] = {
	OP_VALUE("output-filename", 'o', OUTPUT_FILENAME, "FILE", "default gmon.out"),
	OP_VALUE("threshold", 't', THRESHOLD, "PERCENT", "leave out the functions below this"),
	POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("Output", output_options),
						 OP_GROUP("Other", op_location_options),
						 OP_GROUP(NULL, op_no_fleet_option),
						 POPT_TABLEEND };

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct op_gprof_request *request = state;

	if (id == THRESHOLD)
		return op_parse_percent(value, &request->threshold, err);
	if (id != OUTPUT_FILENAME)
		return op_query_option(&request->query, id, value, err);
	op_replace_string(&request->output_path, value);
	return *value ? 0 : op_fail(err, "the path is empty");
}

static const struct op_command opgprof = {
	.usage = "[OPTIONS] [SPECIFICATION...]",
	.summary = "Write the samples of one binary and one event as a gmon.out. If there are call "
		   "stacks, gprof's \"calls\" are the samples in which a call was under way.",
	.options = all_options,
	.epilogue = "The specification is opreport's.\n"
		    "\n"
		    "Examples:\n"
		    "  opgprof ./program && gprof ./program gmon.out\n"
		    "  opgprof -o lib.out 'lib-image:*/libz.so*' event:cycles\n",
	.handle = handle_option,
};

int main(int argc, char **argv)
{
	op_watch_io_faults();

	struct op_gprof_request request = {
		.query = { .column_rule = OP_COLUMNS_BY_ANY_ONE,
			   .wants_stacks = true,
			   .follows_calls = true,
			   .merge = OP_MERGE_CPU | OP_MERGE_TID | OP_MERGE_TGID },
		.output_path = op_strdup("gmon.out"),
	};
	auto_words struct op_words words = { 0 };
	struct op_error err;
	int result = op_command_parse(&opgprof, argc, argv, &request, &words, &err);

	if (result == OP_PARSE_RUN && (op_query_finish(&request.query, &words, &err) < 0 ||
				       op_export_to_gprof(&request, &err) < 0))
		result = -1;
	if (result < 0)
		op_log_failure(&err);
	op_query_deinit(&request.query);
	free(request.output_path);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
