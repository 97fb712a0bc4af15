/* oparchive: gather a session and all that its reports need into one tree. */
#include "libutil/io_fault.h"
#include "pp/archive/archive.h"

enum { OUTPUT_DIRECTORY = OP_OPTION_AFTER_QUERY, EXCLUDE_DEPENDENT, LIST_FILES, WITH_SOURCES };

static const struct poptOption archive_options[] = {
	OP_VALUE("output-directory", 'o', OUTPUT_DIRECTORY, "DIR", "where to make the archive"),
	OP_FLAG("with-sources", 0, WITH_SOURCES, "add the source files of the sampled functions"),
	OP_FLAG("exclude-dependent", 'x', EXCLUDE_DEPENDENT,
		"only the samples in each application's own code"),
	OP_FLAG("list-files", 'l', LIST_FILES, "print the files instead of copying them"),
	POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("The archive", archive_options),
						 OP_GROUP("Other", op_location_options),
						 OP_GROUP(NULL, op_no_fleet_option),
						 POPT_TABLEEND };

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct op_archive_request *request = state;

	switch (id) {
	case OUTPUT_DIRECTORY:
		op_replace_string(&request->directory, value);
		return *value ? 0 : op_fail(err, "the path is empty");
	case EXCLUDE_DEPENDENT:
		request->query.exclude_dependent = true;
		return 0;
	case LIST_FILES:
		request->only_lists = true;
		return 0;
	case WITH_SOURCES:
		request->with_sources = true;
		request->query.wants_lines = true;
		return 0;
	default:
		return op_query_option(&request->query, id, value, err);
	}
}

static const struct op_command oparchive = {
	.usage = "(-o DIR | -l) [OPTIONS] [SPECIFICATION...]",
	.summary = "Copy samples, binaries and debug files into a tree that reports and annotates "
		   "on any machine, as archive:DIR.",
	.options = all_options,
	.epilogue = "The specification is opreport's. Samples that it leaves out are not copied.\n"
		    "\n"
		    "Examples:\n"
		    "  oparchive -o /tmp/before --with-sources\n"
		    "  oparchive -o /tmp/server session:monday image:/usr/sbin/nginx\n"
		    "  opannotate -s archive:/tmp/before\n",
	.handle = handle_option,
};

static int run(struct op_archive_request *request, const struct op_words *words,
	       struct op_error *err)
{
	if (!request->directory && !request->only_lists)
		return op_fail(err, "say where to make the archive, with --output-directory");

	/* Names are archived for the images in the profile, so it must have all that are copied. */
	request->query.wants_stacks = true;
	request->query.wants_wakers = true;
	request->query.wants_branches = true;
	return op_query_finish(&request->query, words, err) < 0 ? -1 : op_archive(request, err);
}

int main(int argc, char **argv)
{
	op_watch_io_faults();

	struct op_archive_request request = { 0 };
	auto_words struct op_words words = { 0 };
	struct op_error err;
	int result = op_command_parse(&oparchive, argc, argv, &request, &words, &err);

	if (result == OP_PARSE_RUN)
		result = run(&request, &words, &err);
	if (result < 0)
		op_log_failure(&err);
	op_query_deinit(&request.query);
	free(request.directory);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
