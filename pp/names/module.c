/* A module's names come from kallsyms as it was while recording, and the rest from its file. */
#include "libop/image/elf/module.h"

#include "libop/image/dwarf/debug_file.h"
#include "libop/image/elf/unpack.h"
#include "libutil/path.h"
#include "pp/model/build.h"
#include "pp/names/naming.h"

static void try_file(struct op_naming *naming, const char *path)
{
	struct op_error err;
	auto_close int fd = op_open_unpacked(path, &err);
	struct op_image_id id = fd < 0 ? (struct op_image_id){ 0 } : op_elf_build_id_of_fd(fd);

	if (fd >= 0 && op_image_id_equal(&id, &naming->image->image.id))
		op_naming_use_file(naming, op_take_fd(&fd), path);
	else if (fd < 0 && err.kind != OP_ERROR_NOT_FOUND)
		op_profile_warn(naming->profile, "%s is not used: %s", path, err.message);
}

static void try_listing(struct op_naming *naming, const struct op_words *paths)
{
	op_each (path, paths) {
		if (op_is_file_of_module(op_base_name(*path), naming->image->image.path) &&
		    op_naming_needs_more(naming))
			try_file(naming, *path);
	}
}

static void try_usual_places(struct op_naming *naming, const char *root)
{
	static const char *const trees[] = { "/usr/lib/debug/lib/modules",
					     "/usr/lib/debug/usr/lib/modules", "/lib/modules" };
	struct op_debug_link link = op_debug_link_of(&naming->image->image.id, NULL);
	auto_words struct op_words by_id = { 0 };

	op_debug_file_candidates(&link, root, "", &by_id);
	op_each (path, &by_id)
		try_file(naming, *path);
	for (size_t i = 0; i < OP_COUNT_OF(trees) && op_naming_needs_more(naming); i++) {
		auto_free char *tree =
			op_format("%s%s/%s", root, trees[i], naming->image->kernel_release);

		try_listing(naming, op_finder_tree(naming->finder, tree));
	}
}

bool op_find_module_names(struct op_naming *naming)
{
	const char *located = naming->image->located_path;
	struct op_error ignored;

	op_naming_load_kept(naming);
	op_naming_use_kept_files(naming);
	if (located && op_naming_needs_more(naming))
		op_naming_use_file(naming, op_open_unpacked(located, &ignored), located);
	if (naming->image->image.id.kind == OP_ID_BUILD_ID && op_naming_needs_more(naming)) {
		try_listing(naming, op_finder_listing(naming->finder));
		op_each (root, &naming->finder->query->roots) {
			if (op_naming_needs_more(naming))
				try_usual_places(naming, *root);
		}
		op_naming_ask_debuginfod(naming);
	}
	if (op_naming_has_symtab(naming))
		op_naming_explain(naming, "no symbol covers this code");
	else
		op_naming_explain(naming, "%s; give its file with --image-path",
				  naming->image->why_unnamed);
	return op_naming_has_symtab(naming);
}
