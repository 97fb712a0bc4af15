/* opimport runs this for perf.data, because the report tools do not link the collector. */
#include "daemon/import/import.h"
#include "libutil/command_line.h"
#include "libutil/descriptors.h"
#include "libutil/log.h"

enum { SESSION_DIR = OP_OPTION_FIRST, CACHE, IMAGE_PATH, ROOT, FORCE, VERBOSE };

/* These are opimport's, which has checked them. */
static const struct poptOption options[] = { OP_VALUE("output", 'o', SESSION_DIR, "DIR", NULL),
					     OP_LATER_VALUE("session-dir", SESSION_DIR, "DIR",
							    NULL),
					     OP_LATER_VALUE("buildid-dir", CACHE, "DIR", NULL),
					     OP_VALUE("image-path", 'p', IMAGE_PATH, "DIRS", NULL),
					     OP_VALUE("root", 'R', ROOT, "DIR", NULL),
					     OP_FLAG("force", 'f', FORCE, NULL),
					     OP_FLAG("verbose", 'V', VERBOSE, NULL),
					     POPT_TABLEEND };

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct op_perf_import *request = state;

	(void)err;
	if (id == SESSION_DIR)
		op_replace_string(&request->session_dir, value);
	else if (id == CACHE)
		op_replace_string(&request->search.cache, value);
	else if (id == IMAGE_PATH)
		op_words_add_list(&request->search.image_path, value);
	else if (id == ROOT)
		op_replace_string(&request->search.root, value);
	else if (id == FORCE)
		op_log("--force has no effect: the current session becomes the previous one");
	else
		op_log_set_verbose(true);
	return 0;
}

static char *usual_cache(void)
{
	const char *chosen = getenv("PERF_BUILDID_DIR");

	return chosen ? op_strdup(chosen) : op_format("%s/.debug", getenv("HOME") ?: "");
}

int main(int argc, char **argv)
{
	static const struct poptOption groups[] = { OP_GROUP(NULL, options), POPT_TABLEEND };
	static const struct op_command command = { .options = groups, .handle = handle_option };
	struct op_perf_import request = { .search.cache = usual_cache() };
	auto_words struct op_words words = { 0 };
	struct op_error err;
	int result = op_command_parse(&command, argc, argv, &request, &words, &err);

	op_allow_many_descriptors();
	if (result == OP_PARSE_RUN && words.count != 1)
		result = op_fail(&err, "this program is part of opimport; run that");
	if (result == OP_PARSE_RUN) {
		request.path = words.items[0];
		result = op_import_perf_data(&request, &err);
	}
	if (result < 0)
		op_log("%s", err.message);
	free(request.session_dir);
	free(request.search.cache);
	free(request.search.root);
	op_words_deinit(&request.search.image_path);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
