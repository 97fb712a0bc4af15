#include "pp/names/source.h"

#include "libop/image/elf_symbols.h"
#include "libop/session/image_store.h"
#include "libutil/log.h"
#include "pp/names/debuginfod.h"

void op_naming_explain(struct op_naming *naming, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	naming->image->why_unnamed = op_string_pool_keep(&naming->profile->strings, text);
}

void op_naming_load_kept(struct op_naming *naming)
{
	const struct op_image *image = &naming->image->image;
	struct op_error err;

	if (op_image_store_load_symbols(naming->image->images_fd, &image->id, naming->offsets,
					naming->offset_count, &naming->symtab, &err) == 0) {
		op_debug("%s: names from the image store", image->path);
		return;
	}
	op_naming_explain(naming, "%s", *image->problem ? image->problem : err.message);
}

static bool lacks_a_name(const struct op_naming *naming)
{
	const struct op_symtab *symtab = &naming->symtab;

	for (size_t i = 0; symtab->source < OP_SYMBOLS_DEBUG && i < naming->offset_count; i++) {
		uint64_t address;
		const struct op_symbol_range *range =
			op_symtab_address(symtab, naming->offsets[i], &address) ?
				op_symtab_find(symtab, address) :
				NULL;

		if (!range || !*op_symtab_name(symtab, range))
			return true;
	}
	return false;
}

bool op_naming_needs_more(const struct op_naming *naming)
{
	return (naming->wants_lines && naming->dwarf_fd < 0) || lacks_a_name(naming);
}

void op_naming_use_file(struct op_naming *naming, int fd, const char *path)
{
	struct op_error err;
	auto_close int owned = fd;
	auto_elf Elf *elf = op_elf_open(fd, &err);
	bool is_richer = elf && (!naming->symtab.segments.count ||
				 op_elf_symbol_source(elf) > naming->symtab.source);

	if (elf && !op_elf_is_whole(elf)) {
		op_profile_warn(naming->profile, "%s is cut short or damaged, and is not used",
				path);
		return;
	}
	if (!elf || (is_richer && lacks_a_name(naming) &&
		     op_elf_improve_symbols(elf, fd, &naming->symtab, &err) < 0)) {
		op_profile_warn(naming->profile, "%s is not used: %s", path, err.message);
		return;
	}
	op_debug("%s: using %s", naming->image->image.path, path);
	if (naming->wants_lines && naming->dwarf_fd < 0 && op_elf_has_dwarf(elf))
		naming->dwarf_fd = op_take_fd(&owned);
}

void op_naming_ask_debuginfod(struct op_naming *naming)
{
	const struct op_image *image = &naming->image->image;
	auto_free char *path =
		op_naming_needs_more(naming) ? op_debuginfod_find(&image->id, image->path) : NULL;
	int fd = path ? op_open_if_image(path, &image->id) : -1;

	if (fd >= 0)
		op_naming_use_file(naming, fd, path);
}
