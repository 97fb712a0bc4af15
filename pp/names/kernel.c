/* The kernel's names come from kallsyms as it was while recording, and its lines from vmlinux. */
#include "libop/image/dwarf/debug_file.h"
#include "libop/image/elf/elf_symbols.h"
#include "libop/image/kernel/kallsyms.h"
#include "libop/image/kernel/vmlinux.h"
#include "libutil/path.h"
#include "pp/model/build.h"
#include "pp/names/debuginfod.h"
#include "pp/names/naming.h"

/* A wrong file is worth a warning only if the user pointed to it. */
static bool try_vmlinux(struct op_naming *naming, const char *path, bool was_asked_for)
{
	struct op_error err;
	auto_close int fd = op_vmlinux_open(path, &naming->image->image.id, &err);
	auto_elf Elf *elf = fd < 0 ? NULL : op_elf_open(fd, &err);
	uint64_t text_start;

	if (elf && !op_elf_find_symbol(elf, "_stext", &text_start))
		op_error_set(&err, 0, "%s is stripped or damaged", path);
	else if (elf)
		naming->address_shift = text_start;
	if (!naming->address_shift) {
		if (was_asked_for)
			op_profile_warn(naming->profile,
					"%s; kernel samples get their names from kallsyms",
					err.message);
		return false;
	}
	if (!op_naming_has_symtab(naming) &&
	    op_elf_read_symbols(elf, fd, &naming->symtab, &err) == 0) {
		/* Its symbols are at link addresses, and the samples at offsets from _stext. */
		naming->symtab.segments.count = 0;
		op_vector_push(&naming->symtab.segments,
			       ((struct op_code_segment){ 0, UINT64_MAX, text_start }));
		naming->address_shift = 0;
	}
	if (naming->wants_lines && op_elf_has_dwarf(elf))
		op_found_file_take(&naming->dwarf, fd, path);
	if (naming->wants_everything && op_elf_has_code(elf))
		op_found_file_take(&naming->code, fd, path);
	return true;
}

static void find_vmlinux(struct op_naming *naming)
{
	const struct op_profile_image *image = naming->image;
	struct op_debug_link link = op_debug_link_of(&image->image.id, NULL);
	auto_words struct op_words paths = { 0 };

	const struct op_words *listed = op_finder_listing(naming->finder);

	op_each (path, listed) {
		if (op_after_prefix(op_base_name(*path), "vmlinu") && !op_has_suffix(*path, ".o"))
			op_words_add(&paths, *path);
	}

	size_t asked_for = paths.count;

	op_each (root, &naming->finder->query->roots) {
		op_vmlinux_candidates(*root, image->kernel_release, &paths);
		op_debug_file_candidates(&link, *root, "", &paths);
	}
	for (size_t i = 0; i < paths.count; i++) {
		if (try_vmlinux(naming, paths.items[i], i + 1 == asked_for))
			return;
	}

	auto_free char *fetched = op_debuginfod_find(&image->image.id, OP_KERNEL_IMAGE);

	if (fetched)
		try_vmlinux(naming, fetched, false);
}

/* OProfile kept no names, so they come from a kallsyms file as it is now. */
static void read_kallsyms(struct op_naming *naming)
{
	const char *path = naming->image->located_path;
	auto_free char *root = op_strndup(path, strlen(path) - strlen(OP_KALLSYMS_PATH));
	struct op_error err;

	if (op_naming_has_symtab(naming) ||
	    op_kallsyms_read_kernel(root, OP_LAST_ALIAS, &naming->symtab, &err) == 0)
		op_naming_explain(naming, "no symbol covers this code");
	else
		op_naming_explain(naming, "%s", err.message);
}

static void use_vmlinux(struct op_naming *naming)
{
	const char *recorded = naming->image->vmlinux;

	/* An archive has a copy of its own, in one of the usual places. */
	bool is_archived = naming->finder->query->archive;
	bool has_vmlinux = *recorded && try_vmlinux(naming, recorded, !is_archived);

	if (!has_vmlinux && (naming->wants_lines || *recorded || !op_naming_has_symtab(naming)))
		find_vmlinux(naming);
	if (op_naming_has_symtab(naming))
		op_naming_explain(naming, "no symbol covers this code");
}

bool op_find_kernel_names(struct op_naming *naming)
{
	bool has_id = naming->image->image.id.kind != OP_ID_NONE;

	if (!has_id)
		naming->unknown_name = "(kernel addresses hidden)";
	op_naming_load_kept(naming);
	if (naming->image->located_path)
		read_kallsyms(naming);
	else if (has_id)
		use_vmlinux(naming);
	return op_naming_has_symtab(naming);
}
