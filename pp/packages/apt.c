/*
 * Most debug packages list the build-ids that they serve, but are in an archive that few systems
 * use. debhelper calls those NAME-dbgsym. It makes them unless the source has a "-dbg" package,
 * which is in the ordinary archive and may have any name.
 */
#include "pp/packages/apt.h"

#include <sys/wait.h>

#include "libutil/directory.h"
#include "libutil/path.h"
#include "libutil/program.h"
#include "pp/packages/control.h"

#define LISTS "/var/lib/apt/lists"

/* It prints lists in whichever way apt has compressed them. */
#define APT_HELPER "/usr/lib/apt/apt-helper"

struct search {
	const struct op_os_package *owner;
	const char *build_id;
	char *serving_package;
	bool lists_owner;
	bool source_has_dbg_package;
};

static void examine(const struct op_stanza *stanza, void *context)
{
	struct search *search = context;
	const struct op_os_package *package = &stanza->package;

	if (strcmp(package->source, search->owner->source) != 0)
		return;
	if (stanza->build_ids && strstr(stanza->build_ids, search->build_id))
		op_replace_string(&search->serving_package, package->name);
	search->lists_owner |= strcmp(package->name, search->owner->name) == 0;
	search->source_has_dbg_package |= op_has_suffix(package->name, "-dbg");
}

static void add_lists(const char *root, struct op_words *paths)
{
	auto_free char *directory = op_format("%s" LISTS, root);
	auto_free char *absolute = op_absolute_path(directory);
	auto_words struct op_words names = { 0 };

	op_list_directory(AT_FDCWD, directory, &names);
	op_each (name, &names) {
		auto_free char *path = op_format("%s/%s", absolute, *name);
		struct stat status;

		if (strstr(*name, "_Packages") && !op_has_suffix(*name, "_Index") &&
		    stat(path, &status) == 0 && S_ISREG(status.st_mode))
			op_words_add(paths, path);
	}
}

static void examine_stream(int fd, struct search *search)
{
	auto_fclose FILE *stream = fdopen(fd, "r");

	if (stream)
		op_visit_stanzas(stream, examine, search);
	else
		close(fd);
}

/* Returns whether all lists were read to their end. */
static bool examine_lists(const char *root, struct search *search)
{
	auto_words struct op_words command = { 0 };
	auto_close int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct op_error ignored;
	int ends[2];
	int status;

	op_words_add(&command, APT_HELPER);
	op_words_add(&command, "cat-file");

	size_t without_lists = command.count;

	add_lists(root, &command);
	if (command.count == without_lists || pipe2(ends, O_CLOEXEC) < 0)
		return false;

	const struct op_program_options streams = { .output = ends[1], .errors = null_fd };
	pid_t child = op_start_program(&command, &streams, &ignored);

	close(ends[1]);
	examine_stream(ends[0], search);
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* When debhelper saves a debug file, it links to it by the build-id less its first byte. */
static bool was_split_by_debhelper(const struct op_debug_link *link, const char *build_id)
{
	auto_free char *name = op_format("%s.debug", build_id + 2);

	return strcmp(link->name, name) == 0;
}

struct op_debug_package op_apt_find_debug_package(const char *root,
						  const struct op_os_package *owner,
						  const struct op_debug_link *link)
{
	struct op_image_id_text build_id = op_image_id_show(&link->id);
	struct search search = { .owner = owner, .build_id = build_id.text };
	bool has_read_all = link->id.kind == OP_ID_BUILD_ID && examine_lists(root, &search);

	if (search.serving_package)
		return (struct op_debug_package){ search.serving_package, .is_listed = true };
	if (has_read_all && search.lists_owner && !search.source_has_dbg_package &&
	    was_split_by_debhelper(link, build_id.text))
		return (struct op_debug_package){ .name = op_format("%s-dbgsym", owner->name) };
	return (struct op_debug_package){ 0 };
}
