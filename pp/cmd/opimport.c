/* opimport: convert OProfile's sample files and sessions. */
#include <sys/stat.h>

#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "pp/archive/import.h"

enum { ABI = OP_OPTION_AFTER_QUERY, OUTPUT, FORCE, IMAGE_PATH, ROOT, VERBOSE };

static const struct poptOption conversion_options[] = {
	OP_VALUE("output", 'o', OUTPUT, "PATH", "the sample file or session directory to write"),
	OP_VALUE("abi", 'a', ABI, "FILE",
		 "the file \"abi\" of the machine that wrote a sample file; usual layouts need "
		 "none"),
	OP_FLAG("force", 'f', FORCE,
		"write a sample file that needs no converting, or replace a session"),
	OP_VALUE("image-path", 'p', IMAGE_PATH, "DIRS", "also look for binaries below these"),
	OP_VALUE("root", 'R', ROOT, "DIR", "also look for binaries at their paths under DIR"),
	POPT_TABLEEND
};

static const struct poptOption other_options[] = {
	OP_FLAG("verbose", 'V', VERBOSE, "say what is done"),
	OP_FLAG("version", 'v', OP_OPTION_VERSION, "print the version"),
	OP_FLAG("help", '?', OP_OPTION_HELP, "print this help"),
	OP_FLAG("usage", 0, OP_OPTION_USAGE, "print the first line of it"), POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("Conversion", conversion_options),
						 OP_GROUP("Other", other_options), POPT_TABLEEND };

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct op_import_request *request = state;

	if (value && !*value)
		return op_fail(err, "the path is empty");
	if (id == ABI)
		op_replace_string(&request->abi, value);
	else if (id == OUTPUT)
		op_replace_string(&request->output, value);
	else if (id == FORCE)
		request->force = true;
	else if (id == IMAGE_PATH)
		op_words_add_list(&request->query.image_path, value);
	else if (id == ROOT)
		op_replace_string(&request->query.root, value);
	else
		op_log_set_verbose(true);
	return 0;
}

static const struct op_command opimport = {
	.usage = "-o PATH [OPTIONS] (SAMPLE_FILE | DIRECTORY)",
	.summary = "Rewrite one of OProfile's sample files in this machine's layout. Or convert a "
		   "session, a session directory or an archive to opscope's format, with copies of "
		   "its binaries, so that it no longer depends on them. Reports need neither: they "
		   "read OProfile's files from any machine.",
	.options = all_options,
	.epilogue = "Examples:\n"
		    "  opimport -a abi -o native CPU_CYCLES.150000.0.all.all.all\n"
		    "  opimport -o converted --image-path=out/symbols old/oprofile_data\n"
		    "  opreport -l --session-dir=converted\n",
	.handle = handle_option,
};

static int run(struct op_import_request *request, const struct op_words *words,
	       struct op_error *err)
{
	struct stat status;

	if (words->count != 1 || !request->output)
		return op_fail(
			err,
			"give one sample file or directory, and --output; see opimport --help");
	request->input = op_after_prefix(words->items[0], "archive:") ?: words->items[0];
	if (stat(request->input, &status) < 0)
		return op_fail_os(err, errno, "%s", request->input);
	if (S_ISDIR(status.st_mode))
		return op_import_sessions(request, err);
	if (request->query.image_path.count || request->query.root)
		op_log("--image-path and --root have no effect on one sample file");
	return op_import_file(request, err);
}

int main(int argc, char **argv)
{
	op_watch_io_faults();

	struct op_import_request request = { 0 };
	auto_words struct op_words words = { 0 };
	struct op_error err;
	int result = op_command_parse(&opimport, argc, argv, &request, &words, &err);

	if (result == OP_PARSE_RUN)
		result = run(&request, &words, &err);
	if (result < 0)
		op_log_failure(&err);
	op_query_deinit(&request.query);
	free(request.output);
	free(request.abi);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
