/* Finds the names of programs, libraries and the vDSO. */
#include "libop/image/dwarf/debug_file.h"
#include "libop/store/image_store.h"
#include "libutil/file.h"
#include "libutil/path.h"
#include "pp/model/build.h"
#include "pp/names/naming.h"

static void use_binary(struct op_naming *naming, int fd, const char *path,
		       struct op_debug_link *link)
{
	struct op_error ignored;

	if (fd < 0)
		return;
	if (!*link->name) {
		auto_elf Elf *elf = op_elf_open(fd, &ignored);

		*link = op_debug_link_of(&link->id, elf);
	}
	op_naming_use_file(naming, fd, path);
}

static void use_binaries(struct op_naming *naming, struct op_debug_link *link,
			 struct op_words *found_at)
{
	const struct op_image *image = &naming->image->image;
	auto_free char *kept_name = op_format("the kept copy of %s", image->path);
	auto_words struct op_words paths = { 0 };

	use_binary(naming,
		   op_image_store_open(naming->image->images_fd, &image->id, OP_KEPT_BINARY),
		   kept_name, link);
	if (naming->image->located_path)
		op_words_add(&paths, naming->image->located_path);
	op_finder_by_path(naming->finder, image->path, &paths);
	op_each (path, &paths) {
		int fd = op_naming_needs_more(naming) ? op_open_if_image(*path, &image->id) : -1;

		if (fd >= 0)
			op_words_add(found_at, *path);
		use_binary(naming, fd, *path, link);
	}
}

static void use_debug_files(struct op_naming *naming, const struct op_debug_link *link,
			    const struct op_words *binaries)
{
	const struct op_image *image = &naming->image->image;
	auto_free char *kept_name = op_format("the kept debug file of %s", image->path);
	auto_free char *usual_name = op_format("%s.debug", op_base_name(image->path));
	auto_words struct op_words paths = { 0 };
	int kept = op_image_store_open(naming->image->images_fd, &image->id, OP_KEPT_DEBUG_FILE);

	op_naming_use_file(naming, kept, kept_name);
	op_each (root, &naming->finder->query->roots)
		op_debug_file_candidates(link, *root, image->path, &paths);
	op_each (binary, binaries)
		op_debug_file_candidates(link, "", *binary, &paths);
	op_finder_by_name(naming->finder, *link->name ? link->name : usual_name, &paths);

	op_each (path, &paths) {
		auto_close int fd = op_naming_needs_more(naming) ?
					    op_open_regular(AT_FDCWD, *path, 0, NULL) :
					    -1;

		if (fd >= 0 && op_is_debug_file(link, fd))
			op_naming_use_file(naming, op_take_fd(&fd), *path);
		else if (fd >= 0 && strcmp(op_base_name(*path), op_base_name(image->path)) != 0)
			op_profile_warn(naming->profile,
					"%s is damaged or is of another build, and is not used",
					*path);
	}
}

static bool find_names(struct op_naming *naming, const char *remedy_if_stripped)
{
	const struct op_image *image = &naming->image->image;
	struct op_debug_link link = op_debug_link_of(&image->id, NULL);
	auto_words struct op_words binaries = { 0 };

	op_naming_load_kept(naming);
	if (image->id.kind == OP_ID_NONE)
		return op_naming_has_symtab(naming);
	if (op_naming_needs_more(naming))
		use_binaries(naming, &link, &binaries);

	/* A debug file alone will not do: it lacks the file offsets that samples are stored by. */
	if (!op_naming_has_symtab(naming)) {
		op_naming_explain(naming, "%s; give a copy of this build with --image-path",
				  naming->image->why_unnamed);
		return false;
	}
	if (op_naming_needs_more(naming))
		use_debug_files(naming, &link, &binaries);
	op_naming_ask_debuginfod(naming);

	if (naming->symtab.source >= OP_SYMBOLS_DEBUG)
		op_naming_explain(naming, "no symbol covers this code; in assembly, give it one "
					  "with .type and .size");
	else if (naming->symtab.source == OP_SYMBOLS_FULL)
		op_naming_explain(naming,
				  "no symbol covers this code; its debug file may have one");
	else
		op_naming_explain(naming, "it is stripped; %s", remedy_if_stripped);
	return true;
}

bool op_find_file_names(struct op_naming *naming)
{
	bool has_names =
		find_names(naming, "install its debug package, set DEBUGINFOD_URLS, or give its "
				   "debug file or unstripped twin with --image-path");

	naming->image->lacks_debug_file = has_names && naming->symtab.source < OP_SYMBOLS_DEBUG;
	return has_names;
}

bool op_find_vdso_names(struct op_naming *naming)
{
	return find_names(naming, "install the kernel's debug package");
}
