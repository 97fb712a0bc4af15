#include "pp/packages/dpkg.h"

#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/units.h"
#include "pp/packages/control.h"
#include "pp/query/finder.h"

#define DATABASE "/var/lib/dpkg"
#define LIST_SUFFIX ".list"
#define LARGEST_LIST (64 * OP_MIB)

/* A packaged file has the time of its build, so one that is newer than its list was replaced. */
static bool is_installed_image(const char *path, const struct op_image *image,
			       const struct stat *list)
{
	auto_close int fd = op_open_if_image(path, &image->id);
	struct stat file;

	return fd >= 0 && fstat(fd, &file) == 0 && file.st_mtime <= list->st_mtime;
}

/* Directories are not compared, because a list says /lib where the kernel says /usr/lib. */
static bool lists_image(const char *root, const char *list_path, const struct op_image *image)
{
	struct stat status;
	auto_close int fd = op_open_regular(AT_FDCWD, list_path, 0, &status);
	auto_free char *ending = op_format("/%s\n", op_base_name(image->path));
	auto_buffer struct op_buffer list = { 0 };

	if (fd < 0 || op_read_fd(fd, LARGEST_LIST, &list) < 0)
		return false;

	const char *text = op_buffer_text(&list);

	for (const char *found = text; (found = strstr(found, ending)); found++) {
		const char *start = found;

		while (start > text && start[-1] != '\n')
			start--;

		auto_free char *path = op_format("%s%.*s", root, (int)strcspn(start, "\n"), start);

		if (is_installed_image(path, image, &status))
			return true;
	}
	return false;
}

/*
 * Returns NAME or NAME:ARCHITECTURE, as the list is called. Two lists have the same file if one
 * package diverts that of another, and then it returns NULL.
 */
static char *find_only_list(const char *root, const struct op_image *image)
{
	auto_free char *directory = op_format("%s" DATABASE "/info", root);
	auto_words struct op_words names = { 0 };
	auto_free char *owner = NULL;

	op_list_directory(AT_FDCWD, directory, &names);
	op_each (name, &names) {
		auto_free char *path = op_format("%s/%s", directory, *name);

		if (!op_has_suffix(*name, LIST_SUFFIX) || !lists_image(root, path, image))
			continue;
		if (owner)
			return NULL;
		owner = op_strndup(*name, strlen(*name) - strlen(LIST_SUFFIX));
	}
	return op_take(&owner);
}

struct search {
	const char *list_name;
	struct op_os_package *owner;
};

static void take_if_owner(const struct op_stanza *stanza, void *context)
{
	const struct search *search = context;
	const struct op_os_package *package = &stanza->package;
	const char *rest = op_after_prefix(search->list_name, package->name);

	if (!rest || !package->version || !package->architecture)
		return;
	if (*rest && (*rest != ':' || strcmp(rest + 1, package->architecture) != 0))
		return;
	op_replace_string(&search->owner->name, package->name);
	op_replace_string(&search->owner->version, package->version);
	op_replace_string(&search->owner->architecture, package->architecture);
	op_replace_string(&search->owner->source, package->source);
}

bool op_dpkg_find_owner(const char *root, const struct op_image *image, struct op_os_package *owner)
{
	auto_free char *list_name = find_only_list(root, image);
	auto_free char *path = op_format("%s" DATABASE "/status", root);
	auto_close int fd = list_name ? op_open_regular(AT_FDCWD, path, 0, NULL) : -1;
	auto_fclose FILE *status = fd < 0 ? NULL : fdopen(fd, "r");

	if (!status)
		return false;
	op_take_fd(&fd);
	op_visit_stanzas(status, take_if_owner, &(struct search){ list_name, owner });
	return owner->name;
}
