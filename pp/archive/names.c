#include "pp/archive/names.h"

#include "libop/odb/jit_symbols.h"
#include "libop/store/image_store.h"
#include "libop/store/jit_store.h"
#include "libutil/file.h"
#include "pp/archive/kinds.h"

int op_copy_to_store(const struct op_profile_image *image, int fd, const char *suffix,
		     const struct op_session_dir *dir, struct op_error *err)
{
	auto_free char *name = op_image_store_name(&image->image.id, suffix);
	op_auto(op_draft_deinit) struct op_draft draft = { 0 };
	struct stat status;

	if (fstat(fd, &status) < 0 || op_draft_begin(&draft, dir->images_fd, &dir->ownership) < 0 ||
	    op_copy_file(fd, draft.fd, (uint64_t)status.st_size) < 0 ||
	    op_draft_commit(&draft, name) < 0)
		return op_fail_os(err, errno, "cannot copy %s to %s", image->label, dir->path);
	return 0;
}

static int copy_jit_names(const struct op_profile_image *image, const struct op_session_dir *dir,
			  struct op_error *err)
{
	const struct op_image_id *id = &image->image.id;
	auto_close int kept = op_image_store_open(image->images_fd, id, OP_KEPT_JIT);
	auto_buffer struct op_buffer map = { 0 };

	if (kept >= 0)
		return op_copy_to_store(image, kept, OP_KEPT_JIT, dir, err);
	if (!image->located_path || op_odb_read_jit_symbols(image->located_path, &map, err) < 0)
		return 0;

	struct op_jit_piece piece = { OP_JIT_PERF_MAP, .bytes = map.items, .size = map.count };

	return op_jit_store_append(dir->images_fd, id, &piece, &dir->ownership, err);
}

int op_copy_names(const struct op_profile_image *image, const struct op_image_files *files,
		  const struct op_session_dir *dir, struct op_error *err)
{
	const struct op_symtab *symtab = &files->symtab;
	const struct op_archive_kind *kind = op_archive_kind_of(&image->image);

	if (kind->has_only_jit_map)
		return copy_jit_names(image, dir, err);

	/* Symbols that were read from a vmlinux are not stored, since that file is archived. */
	if (!symtab->segments.count ||
	    (kind->is_stored_as_offsets && symtab->segments.items[0].address))
		return 0;
	return op_image_store_keep_symbols(dir->images_fd, &image->image.id, symtab,
					   &dir->ownership, NULL, err);
}
