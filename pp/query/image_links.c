#include "pp/query/image_links.h"

#include <glob.h>

#include "libutil/path.h"

/* Services are started from these, though a user's PATH may lack them. */
#define SYSTEM_COMMANDS "/usr/local/sbin:/usr/sbin:/sbin"

static const char *const library_directories[] = {
	"/usr/local/lib*", "/usr/lib*", "/usr/lib/*-linux-*", "/lib*", "/lib/*-linux-*",
};

/* Adds the file that the path leads to, if its name differs. Returns whether the file exists. */
static bool add_target(const char *path, struct op_words *paths)
{
	auto_free char *target = realpath(path, NULL);
	struct stat status;

	if (!target || stat(target, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	if (strcmp(op_base_name(target), op_base_name(path)) != 0 &&
	    !op_words_contain(paths, target))
		op_words_add(paths, target);
	return true;
}

/* The search stops at the first match, as the shell's and the dynamic loader's do. */
static void search_list(const char *directories, const char *name, struct op_words *paths)
{
	auto_free char *copy = op_strdup(directories);

	for (char *rest = copy; rest;) {
		const char *directory = strsep(&rest, ":");
		auto_free char *path = op_format("%s/%s", directory, name);

		if (*directory && add_target(path, paths))
			return;
	}
}

static void search_libraries(const char *name, struct op_words *paths)
{
	search_list(getenv("LD_LIBRARY_PATH") ?: "", name, paths);
	for (size_t i = 0; i < OP_COUNT_OF(library_directories); i++) {
		auto_free char *pattern = op_format("%s/%s", library_directories[i], name);
		glob_t found = { 0 };

		glob(pattern, GLOB_NOESCAPE, NULL, &found);
		for (size_t j = 0; j < found.gl_pathc; j++)
			add_target(found.gl_pathv[j], paths);
		globfree(&found);
	}
}

void op_add_link_targets(const char *name, struct op_words *paths)
{
	auto_free char *commands = op_format("%s:" SYSTEM_COMMANDS, getenv("PATH") ?: "");

	search_list(commands, name, paths);
	if (strstr(name, ".so"))
		search_libraries(name, paths);
}
