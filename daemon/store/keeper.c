#include "daemon/store/keeper.h"

#include <sys/utsname.h>

#include "daemon/machine/images/jit_files.h"
#include "daemon/machine/kernel/modules.h"
#include "daemon/machine/kernel/text.h"
#include "libop/image/elf/elf_symbols.h"
#include "libop/image/elf/module.h"
#include "libop/image/elf/unpack.h"
#include "libop/store/image_store.h"
#include "libutil/log.h"
#include "libutil/text.h"
#include "libutil/units.h"

#define LONGEST_RETRY_DELAY OP_MINUTE

enum { MAX_RETRIES = 4096 };

void op_keeper_deinit(struct op_keeper *keeper)
{
	op_table_deinit(&keeper->kept_files.table);
	op_each (retry, &keeper->retries)
		op_live_image_release(retry->image);
	op_vector_deinit(&keeper->retries);
	op_each (image, &keeper->jit_images)
		op_live_image_release(*image);
	op_vector_deinit(&keeper->jit_images);
	op_module_symbols_deinit(&keeper->module_symbols);
}

static void build_module_symbols(const struct op_module_symbols *all,
				 const struct op_live_image *image, struct op_symtab *symtab)
{
	auto_vector struct op_raw_symbols symbols = { 0 };

	op_each (symbol, all) {
		const char *suffix = op_after_prefix(image->path, symbol->module);
		const char *name = (const char *)all->names.items + symbol->name;

		if (!suffix || strcmp(suffix, OP_MODULE_SUFFIX) != 0)
			continue;
		op_each (section, &image->sections) {
			uint64_t into = symbol->address - section->address;

			if (into < section->size)
				op_vector_push(&symbols, ((struct op_raw_symbol){
								 section->offset + into,
								 section->offset + section->size,
								 op_symtab_add_name(symtab, name,
										    strlen(name)),
								 symbol->binding, true }));
		}
	}
	symtab->source = OP_SYMBOLS_FULL;
	op_vector_push(&symtab->segments, ((struct op_code_segment){ .size = UINT64_MAX }));
	op_symtab_build(symtab, &symbols);
}

/* For a module that has gone already: its installed file, if that is the same build. */
static void read_installed_module(const char *root, const struct op_live_image *image,
				  struct op_symtab *symtab)
{
	struct utsname system = { 0 };
	struct op_error ignored;

	uname(&system);

	auto_free char *directory = op_format("%s/lib/modules/%s", root, system.release);
	auto_free char *path = op_module_installed_path(directory, image->path);
	auto_close int fd = path ? op_open_unpacked(path, &ignored) : -1;
	auto_elf Elf *elf = fd < 0 ? NULL : op_elf_open(fd, &ignored);
	struct op_image_id id = elf ? op_elf_build_id(elf) : (struct op_image_id){ 0 };

	op_symtab_deinit(symtab);
	if (op_image_id_equal(&id, &image->id))
		op_elf_read_symbols(elf, fd, symtab, &ignored);
}

static enum op_keep_outcome keep_module(struct op_keeper *keeper, struct op_live_image *image,
					struct op_error *err)
{
	const struct op_session_dir *dir = keeper->shelf.dir;
	auto_symtab struct op_symtab symtab = { 0 };

	if (op_image_store_load_symbols(dir->images_fd, &image->id, NULL, 0, &symtab, err) == 0)
		return OP_KEPT;
	if (keeper->module_symbols_read_at <= image->seen_at) {
		op_module_symbols_deinit(&keeper->module_symbols);
		keeper->module_symbols_read_at = op_clock_ns(CLOCK_REALTIME);
		if (op_kallsyms_read_modules(keeper->shelf.root, &keeper->module_symbols, err) <
		    0) {
			keeper->module_symbols_read_at = 0;
			return op_outcome_of_failure(err);
		}
	}
	/* Else kallsyms may have told of its successor, or of only a part of it. */
	if (op_module_is_loaded(keeper->shelf.root, image))
		build_module_symbols(&keeper->module_symbols, image, &symtab);
	if (!symtab.ranges.count)
		read_installed_module(keeper->shelf.root, image, &symtab);
	if (!symtab.ranges.count) {
		op_error_set(err, 0, "it was unloaded before its symbols could be read");
		return OP_NEVER_KEPT;
	}
	return op_image_store_keep_symbols(dir->images_fd, &image->id, &symtab, &dir->ownership,
					   err) < 0 ?
		       OP_NOT_KEPT_YET :
		       OP_KEPT;
}

static void follow_jit(struct op_keeper *keeper, struct op_live_image *image,
		       const struct op_image_user *user)
{
	bool is_followed = false;

	op_each (followed, &keeper->jit_images)
		is_followed |= *followed == image;
	if (!is_followed)
		op_vector_push(&keeper->jit_images, op_live_image_hold(image));
	op_jit_image_catch_up(image, &keeper->shelf, user);
}

static enum op_keep_outcome try_to_keep(struct op_keeper *keeper, struct op_live_image *image,
					const struct op_image_user *user, struct op_error *err)
{
	const struct op_shelf *shelf = &keeper->shelf;

	if (image->kind == OP_IMAGE_MODULE)
		return keep_module(keeper, image, err);
	if (image->kind == OP_IMAGE_KERNEL)
		return op_keep_kernel_symbols(shelf->root, shelf->dir, &image->id, err) < 0 ?
			       op_outcome_of_failure(err) :
			       OP_KEPT;
	return op_keep_file(shelf, &keeper->kept_files, image, user, err);
}

/* Returns whether to try again later. */
static bool keep_once(struct op_keeper *keeper, struct op_live_image *image,
		      const struct op_image_user *user)
{
	struct op_error err;
	enum op_keep_outcome outcome = try_to_keep(keeper, image, user, &err);
	bool has_names = outcome == OP_KEPT || outcome == OP_KEPT_WITHOUT_COPY;
	bool is_retried = outcome == OP_NOT_KEPT_YET || outcome == OP_KEPT_WITHOUT_COPY;

	if (!has_names)
		op_debug("no symbols kept for %s: %s", image->path, err.message);
	op_replace_string(&image->problem, has_names ? NULL : err.message);
	if (is_retried)
		return true;
	image->keep_state = outcome == OP_NOT_FOUND_YET ? OP_KEEP_WANTED : OP_KEEP_DONE;
	op_live_image_drop_file(image);
	return false;
}

void op_keeper_keep(struct op_keeper *keeper, struct op_live_image *image,
		    const struct op_image_user *user)
{
	op_live_image_pin(image);
	if (image->kind == OP_IMAGE_ANONYMOUS) {
		follow_jit(keeper, image, user);
		image->keep_state = OP_KEEP_DONE;
		return;
	}
	if (!keep_once(keeper, image, user))
		return;

	/* Without a place in the list, it is tried again at its next sample. */
	if (keeper->retries.count == MAX_RETRIES)
		image->keep_state = OP_KEEP_WANTED;
	else
		op_vector_push(
			&keeper->retries,
			((struct op_retry){ .image = op_live_image_hold(image), .user = *user }));
}

void op_keeper_retry(struct op_keeper *keeper, bool is_urgent)
{
	size_t kept = 0;

	op_each (retry, &keeper->retries) {
		uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
		bool is_due = is_urgent || now >= retry->due_at;

		if (is_due && !keep_once(keeper, retry->image, &retry->user)) {
			op_live_image_release(retry->image);
			continue;
		}
		if (is_due) {
			retry->delay_ns =
				OP_MIN(2 * retry->delay_ns + OP_SECOND, LONGEST_RETRY_DELAY);
			retry->due_at = now + retry->delay_ns;
		}
		keeper->retries.items[kept++] = *retry;
	}
	keeper->retries.count = kept;
}

void op_keeper_catch_up(struct op_keeper *keeper)
{
	size_t kept = 0;

	op_each (slot, &keeper->jit_images) {
		struct op_live_image *image = *slot;

		if (!image->has_ended || op_jit_image_is_behind(image))
			op_jit_image_catch_up(image, &keeper->shelf, NULL);
		if (image->references == 1 && !op_jit_image_is_behind(image))
			op_live_image_release(image);
		else
			keeper->jit_images.items[kept++] = image;
	}
	keeper->jit_images.count = kept;
}
