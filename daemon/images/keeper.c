#include "daemon/images/keeper.h"

#include "libop/image/elf_symbols.h"
#include "libop/image/kallsyms.h"
#include "libop/session/image_store.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

enum { MAX_REMEMBERED_FILES = 8192 };

enum outcome { KEPT, NEVER, TRY_AGAIN };

void op_keeper_deinit(struct op_keeper *keeper)
{
	op_table_deinit(&keeper->kept);
}

static bool stamp_file(int fd, struct op_file_stamp *stamp)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return false;
	*stamp = (struct op_file_stamp){ status.st_dev, status.st_ino, (uint64_t)status.st_size,
					 op_timespec_ns(status.st_ctim) };
	return true;
}

/* A stripped file and its unstripped twin have the same id. The richer one wins. */
static bool store_has_as_much(const struct op_keeper *keeper, const struct op_image_id *id,
			      Elf *elf)
{
	auto_symtab struct op_symtab kept = { 0 };
	struct op_error ignored;

	return op_image_store_load_symbols(keeper->dir->images_fd, id, NULL, 0, &kept, &ignored) ==
		       0 &&
	       kept.source >= op_elf_symbol_source(elf);
}

/* Whether it was written to while we read it. Removing it changes the stamp too, but no byte. */
static bool was_rewritten(int fd, const struct op_file_stamp *before, const struct op_image_id *id)
{
	struct op_file_stamp after = { 0 };
	struct op_image_id id_now;

	if (stamp_file(fd, &after) && memcmp(before, &after, sizeof(after)) == 0)
		return false;
	return after.size != before->size || op_image_id_of_file(fd, &id_now) < 0 ||
	       !op_image_id_equal(id, &id_now);
}

static enum outcome keep_file(struct op_keeper *keeper, struct op_live_image *image, int fd,
			      const struct op_file_stamp *stamp, struct op_error *err)
{
	auto_symtab struct op_symtab symtab = { 0 };
	auto_elf Elf *elf = op_elf_open(fd, err);

	if (!elf)
		return NEVER;
	if (image->id.kind == OP_ID_NONE && op_image_id_of_file(fd, &image->id) < 0) {
		op_error_set(err, errno, "it has no build-id, and cannot be hashed");
		return NEVER;
	}
	if (store_has_as_much(keeper, &image->id, elf))
		return KEPT;
	if (op_elf_read_symbols(elf, &symtab, err) < 0)
		return NEVER;
	if (was_rewritten(fd, stamp, &image->id)) {
		image->id = image->seen_as.build_id;
		op_error_set(err, 0, "it was rewritten while it was being read");
		return NEVER;
	}
	op_debug("keeping %zu symbols of %s", symtab.ranges.count, image->path);
	if (op_image_store_keep_symbols(keeper->dir->images_fd, &image->id, &symtab,
					&keeper->dir->ownership, err) < 0)
		return TRY_AGAIN;
	return KEPT;
}

static enum outcome keep(struct op_keeper *keeper, struct op_live_image *image,
			 const struct op_image_user *user, struct op_error *err)
{
	auto_close int fd = op_live_image_take_file(image, keeper->root, user, err);
	struct op_file_stamp stamp;

	if (fd < 0)
		return TRY_AGAIN;
	if (!stamp_file(fd, &stamp)) {
		op_error_set(err, errno, "it could not be read");
		return TRY_AGAIN;
	}

	const struct op_kept_file *known = op_table_find(&keeper->kept, &stamp);

	if (known && (image->id.kind == OP_ID_NONE || op_image_id_equal(&image->id, &known->id))) {
		image->id = known->id;
		return KEPT;
	}

	enum outcome outcome = keep_file(keeper, image, fd, &stamp, err);

	if (keeper->kept.count >= MAX_REMEMBERED_FILES)
		op_table_clear(&keeper->kept);
	if (outcome == KEPT)
		op_table_get(&keeper->kept, &stamp)->id = image->id;
	return outcome;
}

void op_keeper_keep(struct op_keeper *keeper, struct op_live_image *image,
		    const struct op_image_user *user)
{
	struct op_error err;
	enum outcome outcome = keep(keeper, image, user, &err);

	if (outcome != KEPT)
		op_debug("no symbols kept for %s: %s", image->path, err.message);
	op_replace_string(&image->problem, outcome == KEPT ? NULL : err.message);
	image->keep_state = outcome == TRY_AGAIN ? OP_KEEP_WANTED : OP_KEEP_DONE;
}

static int keep_kernel(const char *root, const struct op_session_dir *dir,
		       struct op_kernel_text *text, struct op_error *err)
{
	auto_symtab struct op_symtab symtab = { 0 };

	if (op_kallsyms_text_start(root, &text->start, err) < 0)
		return -1;

	struct op_image_id id = op_kernel_id(root);
	bool is_kept =
		op_image_store_load_symbols(dir->images_fd, &id, NULL, 0, &symtab, err) == 0 &&
		symtab.segments.count;

	if (!is_kept && op_kallsyms_read_kernel(root, &symtab, err) < 0)
		return -1;
	text->size = symtab.segments.items[0].size;
	text->image->id = id;
	return is_kept ? 0 :
			 op_image_store_keep_symbols(dir->images_fd, &id, &symtab, &dir->ownership,
						     err);
}

struct op_kernel_text op_keep_kernel(const char *root, const struct op_session_dir *dir,
				     struct op_notices *notices)
{
	struct op_kernel_text text = { .image = op_live_image_named(OP_IMAGE_KERNEL,
								    OP_KERNEL_IMAGE) };
	struct op_error err;

	if (keep_kernel(root, dir, &text, &err) < 0) {
		text.image->problem = op_strdup(err.message);
		op_notify(notices, OP_NOTE, "kernel samples will have no names: %s", err.message);
	}
	return text;
}
