/* opimport: convert recordings of perf, and OProfile's sample files and sessions. */
#include <sys/stat.h>

#include "libop/session/read/perf_data.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "libutil/program.h"
#include "pp/archive/import.h"

#define PERF_IMPORTER "import-perf-data"

enum { ABI = OP_OPTION_AFTER_QUERY, OUTPUT, FORCE, IMAGE_PATH, ROOT, VERBOSE, CACHE };

struct command {
	struct op_import_request request;
	bool has_cache;
};

static const struct poptOption conversion_options[] = {
	OP_VALUE("output", 'o', OUTPUT, "PATH", "the sample file or session directory to write"),
	OP_LATER_VALUE("session-dir", OUTPUT, "DIR",
		       "the same; for perf, the default is ./oprofile_data"),
	OP_LATER_VALUE("buildid-dir", CACHE, "DIR", "perf's cache of binaries (default ~/.debug)"),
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
	struct command *command = state;
	struct op_import_request *request = &command->request;

	if (value && !*value)
		return op_fail(err, "the path is empty");
	if (id == ABI)
		op_replace_string(&request->abi, value);
	else if (id == OUTPUT)
		op_replace_string(&request->output, value);
	else if (id == CACHE)
		command->has_cache = true;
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
	.usage = "[OPTIONS] (PERF_DATA | - | -o PATH (SAMPLE_FILE | DIRECTORY))",
	.summary = "Turn a recording of perf, or with - its pipe, into a session. Or rewrite one "
		   "of OProfile's sample files in this machine's layout. Or convert a "
		   "session, a session directory or an archive to opscope's format, with copies of "
		   "its binaries, so that it no longer depends on them. Reports need neither: they "
		   "read OProfile's files from any machine.",
	.options = all_options,
	.epilogue = "Examples:\n"
		    "  opimport perf.data && opreport --summary\n"
		    "  perf record -g -o - ./program | opimport -\n"
		    "  opimport -a abi -o native CPU_CYCLES.150000.0.all.all.all\n"
		    "  opimport -o converted --image-path=out/symbols old/oprofile_data\n"
		    "  opreport -l --session-dir=converted\n",
	.handle = handle_option,
};

/* The helper is beside us in a build tree. It takes the same arguments. */
static int become_perf_importer(char **argv, struct op_error *err)
{
	auto_free char *built = op_sibling_tool(PERF_IMPORTER);
	auto_free char *installed = op_sibling_tool("../libexec/" PACKAGE "/" PERF_IMPORTER);

	execv(access(built, X_OK) == 0 ? built : installed, argv);
	return op_fail_os(err, errno, "cannot run %s", installed);
}

/*
 * A pipe cannot be inspected in advance. Assume perf, since OProfile's files never come that way.
 */
static bool is_from_perf(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) ||
	       op_is_perf_data(path);
}

static int run(struct command *command, char **argv, const struct op_words *words,
	       struct op_error *err)
{
	struct op_import_request *request = &command->request;
	struct stat status;

	if (words->count == 1 && is_from_perf(words->items[0]))
		return request->abi ? op_fail(err, "--abi is for OProfile's files; leave it out") :
				      become_perf_importer(argv, err);
	if (words->count == 1 && !op_after_prefix(words->items[0], "archive:") &&
	    access(words->items[0], R_OK) < 0)
		return op_fail_os(err, errno, "%s", words->items[0]);
	if (command->has_cache)
		op_log("--buildid-dir has no effect on OProfile's files");
	if (words->count != 1 || !request->output)
		return op_fail(err, "give one recording of perf, or one sample file or directory "
				    "and --output; see opimport --help");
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

	struct command command = { 0 };
	auto_words struct op_words words = { 0 };
	struct op_error err;
	int result = op_command_parse(&opimport, argc, argv, &command, &words, &err);

	if (result == OP_PARSE_RUN)
		result = run(&command, argv, &words, &err);
	if (result < 0)
		op_log_failure(&err);
	op_query_deinit(&command.request.query);
	free(command.request.output);
	free(command.request.abi);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
