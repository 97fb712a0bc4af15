#include "pp/source/odb/locator.h"

#include "libop/image/elf/elf_file.h"
#include "libop/image/elf/file_id.h"
#include "libop/image/elf/module.h"
#include "libop/image/elf/unpack.h"
#include "libop/image/kernel/kallsyms.h"
#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/units.h"
#include "pp/query/finder.h"

static void locate_kallsyms(struct op_finder *finder, struct op_odb_image *image)
{
	uint64_t booted_at = op_clock_ns(CLOCK_REALTIME) - op_clock_ns(CLOCK_BOOTTIME);

	op_each (root, &finder->query->roots) {
		auto_free char *path = op_format("%s" OP_KALLSYMS_PATH, *root);
		auto_buffer struct op_buffer content = { 0 };

		if (op_read_file(AT_FDCWD, path, OP_GIB, &content) < 0)
			continue;
		if (!**root && finder->query->archive)
			break;
		if (!**root && image->recorded_at < booted_at)
			image->caution =
				op_strdup("kernel names come from the running kernel, which was "
					  "booted after this "
					  "was recorded; they are wrong unless it is the same one");
		image->id = op_image_id_of_bytes(content.items, content.count);
		image->located = op_take(&path);
		return;
	}
	image->problem = op_strdup("there is no copy of its /proc/kallsyms; put one under --root");
}

static void list_modules(struct op_finder *finder, const char *name, struct op_words *paths)
{
	auto_free char *file_name = op_format("%s" OP_MODULE_SUFFIX, name);
	const struct op_words *files = op_finder_listing(finder);

	for (int pass = 0; pass < 2 && !paths->count && files; pass++) {
		op_each (file, files) {
			if (op_is_file_of_module(op_base_name(*file), file_name) &&
			    !op_has_suffix(*file, ".debug"))
				op_words_add(paths, *file);
		}
		files = finder->query->archive ? op_finder_tree(finder, finder->query->archive) :
						 NULL;
	}
}

/*
 * Returns the file with the recorded modification time. Failing that it returns the first that
 * exists, unless --image-path offers several.
 */
static const char *choose(struct op_odb_image *image, const struct op_words *paths,
			  const struct op_finder *finder, const char *remedy_if_missing)
{
	const char *first = NULL;
	size_t guesses = 0;

	op_each (path, paths) {
		struct stat status;

		if (stat(*path, &status) < 0 || !S_ISREG(status.st_mode))
			continue;
		if (image->mtime && (uint64_t)status.st_mtime == image->mtime)
			return *path;
		first = first ?: *path;
		guesses += op_words_contain(&finder->listed, *path);
	}
	if (!first) {
		image->problem = op_strdup(remedy_if_missing);
	} else if (guesses > 1 && op_words_contain(&finder->listed, first)) {
		image->problem = op_format(
			"%zu files below --image-path could be it; give only one", guesses);
		return NULL;
	} else if (image->mtime) {
		image->caution = op_format("%s has been changed or copied since this was recorded; "
					   "its names are wrong "
					   "unless it is the same build",
					   first);
	}
	return first;
}

static void identify(struct op_odb_image *image, const char *path)
{
	struct op_error err;
	auto_close int fd = op_open_unpacked(path, &err);
	auto_elf Elf *elf = fd < 0 ? NULL : op_elf_open(fd, &err);
	GElf_Shdr text;

	if (!elf || op_image_id_of_file(fd, &image->id) < 0) {
		image->problem =
			op_format("%s is of no use: %s", path, elf ? strerror(errno) : err.message);
		free(op_take(&image->caution));
		return;
	}
	if (image->is_vmlinux && op_elf_section_named(elf, ".text", &text))
		image->text_offset = text.sh_offset;
	image->located = op_strdup(path);
}

static void locate_module(struct op_finder *finder, struct op_odb_image *image)
{
	auto_words struct op_words paths = { 0 };

	list_modules(finder, op_base_name(image->path), &paths);

	const char *path = choose(image, &paths, finder,
				  "give the directory of the modules with --image-path");

	if (path)
		identify(image, path);
}

static void locate_file(struct op_finder *finder, struct op_odb_image *image)
{
	auto_words struct op_words paths = { 0 };

	op_finder_by_path(finder, image->path, &paths);

	const char *path = choose(image, &paths, finder,
				  "the file is gone; give it with --image-path or --root");

	if (path)
		identify(image, path);
}

void op_locate_odb_image(void *finder, struct op_odb_image *image)
{
	/* The other kinds are looked for at their paths. */
	static void (*const locators[OP_IMAGE_KINDS])(struct op_finder *, struct op_odb_image *) = {
		[OP_IMAGE_KERNEL] = locate_kallsyms,
		[OP_IMAGE_MODULE] = locate_module,
	};

	(locators[image->kind] ?: locate_file)(finder, image);
}
