#include "pp/packages/advice.h"

#include "pp/packages/apt.h"
#include "pp/packages/dpkg.h"
#include "pp/packages/note.h"

static int open_binary(struct op_finder *finder, const struct op_image *image)
{
	auto_words struct op_words paths = { 0 };

	op_finder_by_path(finder, image->path, &paths);
	op_each (path, &paths) {
		int fd = op_open_if_image(*path, &image->id);

		if (fd >= 0)
			return fd;
	}
	return -1;
}

static char *advise_by_owner(const struct op_os_package *owner)
{
	return op_format("install the debug package for %s %s", owner->name, owner->version);
}

static char *advise_by_dpkg(const char *root, const struct op_image *image, Elf *elf,
			    bool is_thorough)
{
	auto_os_package struct op_os_package owner = { 0 };
	struct op_debug_link link = op_debug_link_of(&image->id, elf);

	if (!op_dpkg_find_owner(root, image, &owner))
		return NULL;
	if (!is_thorough)
		return op_format(
			"install the debug package for %s %s (opreport --stats looks up its name)",
			owner.name, owner.version);

	struct op_debug_package debug = op_apt_find_debug_package(root, &owner, &link);
	auto_free char *name = debug.name;

	if (!name)
		return advise_by_owner(&owner);
	return op_format("install %s %s (%s)%s", name, owner.version, owner.architecture,
			 debug.is_listed ? "" : " from the distribution's debug archive");
}

static char *advise_on_package(struct op_finder *finder, const struct op_image *image,
			       bool is_thorough)
{
	struct op_error ignored;
	auto_close int fd = open_binary(finder, image);
	auto_elf Elf *elf = fd < 0 ? NULL : op_elf_open(fd, &ignored);
	auto_os_package struct op_os_package noted = { 0 };

	op_each (root, &finder->query->roots) {
		char *advice = advise_by_dpkg(*root, image, elf, is_thorough);

		if (advice)
			return advice;
	}
	return elf && op_read_package_note(elf, &noted) ? advise_by_owner(&noted) : NULL;
}

char *op_debug_file_advice(struct op_finder *finder, const struct op_image *image, bool is_thorough)
{
	auto_free char *on_package = advise_on_package(finder, image, is_thorough);
	const char *advice =
		on_package ?: "give its debug file or unstripped twin with --image-path";

	if (image->id.kind != OP_ID_BUILD_ID)
		return op_strdup(advice);
	return op_format("%s, or set DEBUGINFOD_URLS to a server that has build-id %s", advice,
			 op_image_id_show(&image->id).text);
}
