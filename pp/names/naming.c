#include "pp/names/naming.h"

#include <fcntl.h>

#include "libop/image/elf/elf_symbols.h"
#include "libop/image/elf/go_module.h"
#include "libop/store/image_store.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "pp/model/build.h"
#include "pp/names/debuginfod.h"

void op_found_file_deinit(struct op_found_file *file)
{
	if (file->path)
		op_close(&file->fd);
	free(op_take(&file->path));
}

void op_found_file_take(struct op_found_file *file, int fd, const char *path)
{
	if (file->path)
		return;
	file->fd = op_note_io(fcntl(fd, F_DUPFD_CLOEXEC, 0), fd, NULL);
	if (file->fd >= 0)
		file->path = op_strdup(path);
}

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
					naming->wants_everything ? OP_ALL_SYMBOLS :
								   naming->offset_count,
					&naming->symtab, &err) == 0) {
		op_debug("%s: names from the image store", image->path);
		return;
	}
	op_naming_explain(naming, "%s", *image->problem ? image->problem : err.message);
}

static bool lacks_a_name(const struct op_naming *naming)
{
	const struct op_symtab *symtab = &naming->symtab;

	if (naming->wants_everything)
		return symtab->source < OP_SYMBOLS_DEBUG;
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
	return (naming->wants_lines && !naming->dwarf.path) ||
	       (naming->wants_everything && !naming->code.path) || lacks_a_name(naming);
}

void op_naming_use_file(struct op_naming *naming, int fd, const char *path)
{
	if (fd < 0)
		return;

	struct op_error err;
	auto_close int owned = fd;
	auto_elf Elf *elf = op_elf_open(fd, &err);

	/* The symbols kept in an older session lack the names from Go's function table. */
	bool is_richer = elf && (!naming->symtab.segments.count || op_elf_is_go(elf) ||
				 op_elf_symbol_source(elf) > naming->symtab.source);

	if (elf && !op_elf_is_whole(elf)) {
		op_profile_warn(naming->profile, "%s is cut short or damaged, and is not used",
				path);
		return;
	}

	int code_fd = elf && op_elf_has_code(elf) ? fd : op_found_fd(&naming->code);

	if (!elf || (is_richer && lacks_a_name(naming) &&
		     op_elf_improve_symbols(elf, fd, code_fd, &naming->symtab, &err) < 0)) {
		op_profile_warn(naming->profile, "%s is not used: %s", path, err.message);
		return;
	}
	op_debug("%s: using %s", naming->image->image.path, path);
	if (naming->wants_lines && op_elf_has_dwarf(elf))
		op_found_file_take(&naming->dwarf, owned, path);
	if (op_elf_has_code(elf))
		op_found_file_take(&naming->code, owned, path);
}

void op_naming_use_kept_files(struct op_naming *naming)
{
	static const char *const suffixes[] = { OP_KEPT_BINARY, OP_KEPT_DEBUG_FILE };
	const struct op_profile_image *image = naming->image;
	auto_free char *name = op_format("the kept copy of %s", image->image.path);

	for (size_t i = 0; i < OP_COUNT_OF(suffixes) && op_naming_needs_more(naming); i++)
		op_naming_use_file(
			naming,
			op_image_store_open(image->images_fd, &image->image.id, suffixes[i]), name);
}

void op_naming_ask_debuginfod(struct op_naming *naming)
{
	const struct op_image *image = &naming->image->image;
	auto_free char *path =
		op_naming_needs_more(naming) ? op_debuginfod_find(&image->id, image->path) : NULL;

	if (path)
		op_naming_use_file(naming, op_open_if_image(path, &image->id), path);
}
