#include "daemon/images/keep_file.h"

#include "libop/image/debug_file.h"
#include "libop/image/elf_symbols.h"
#include "libop/session/image_store.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

enum { MAX_REMEMBERED_FILES = 8192 };

struct job {
	const struct op_file_keeper *keeper;
	struct op_live_image *image;
	const struct op_image_user *user;
	int fd;
	struct op_file_stamp stamp;
};

static bool stamp_file(int fd, struct op_file_stamp *stamp)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return false;
	*stamp = (struct op_file_stamp){ status.st_dev, status.st_ino, (uint64_t)status.st_size,
					 op_timespec_ns(status.st_ctim) };
	return true;
}

/* Whether it was written to while we read it. Removing it changes the stamp too, but no byte. */
static bool was_rewritten(const struct job *job)
{
	struct op_file_stamp after = { 0 };
	struct op_image_id id_now;

	if (stamp_file(job->fd, &after) && memcmp(&job->stamp, &after, sizeof(after)) == 0)
		return false;
	return after.size != job->stamp.size || op_image_id_of_file(job->fd, &id_now) < 0 ||
	       !op_image_id_equal(&job->image->id, &id_now);
}

/* A packaged file, at its path on this host: a report can find it again, or its package. */
static bool is_system_file(const struct job *job)
{
	static const char *const directories[] = { "/usr/",   "/lib/", "/lib32/",
						   "/lib64/", "/bin/", "/sbin/" };
	const char *path = job->image->path;
	auto_free char *on_host = op_format("%s%s", job->keeper->root, path);
	struct stat status;

	for (size_t i = 0; i < OP_COUNT_OF(directories); i++) {
		if (op_after_prefix(path, directories[i]) && !op_after_prefix(path, "/usr/local/"))
			return stat(on_host, &status) == 0 && status.st_dev == job->stamp.device &&
			       status.st_ino == job->stamp.inode;
	}
	return false;
}

/* On this host first, and then in the process's own root. Sets *is_packaged for the first place. */
static int open_debug_file(const struct job *job, Elf *elf, bool *is_packaged)
{
	struct op_debug_link link = op_debug_link_of(&job->image->id, elf);
	auto_free char *own_root = op_format("%s/proc/%d/root", job->keeper->root, job->user->tid);
	auto_words struct op_words paths = { 0 };

	op_debug_file_candidates(&link, job->keeper->root, job->image->path, &paths);
	op_debug_file_candidates(&link, own_root, job->image->path, &paths);
	op_each (path, &paths) {
		auto_close int fd = op_open_regular(AT_FDCWD, *path, 0, NULL);

		*is_packaged =
			op_after_prefix(*path + strlen(job->keeper->root), "/usr/lib/debug/");
		if (fd >= 0 && op_is_debug_file(&link, fd))
			return op_take_fd(&fd);
	}
	return -1;
}

/* debug_fd may be -1. A stripped file and its unstripped twin have one id; the richer wins. */
static enum op_keep_outcome keep_symbols(const struct job *job, Elf *elf, int debug_fd,
					 struct op_error *err)
{
	const struct op_session_dir *dir = job->keeper->dir;
	struct op_live_image *image = job->image;
	auto_elf Elf *debug_elf = debug_fd < 0 ? NULL : op_elf_open(debug_fd, err);
	auto_symtab struct op_symtab symtab = { 0 };
	enum op_symbol_source own = op_elf_symbol_source(elf);
	enum op_symbol_source best = debug_elf ? OP_MAX(own, op_elf_symbol_source(debug_elf)) : own;

	if (op_image_store_load_symbols(dir->images_fd, &image->id, NULL, 0, &symtab, err) == 0 &&
	    symtab.source >= best)
		return OP_KEPT;
	op_symtab_deinit(&symtab);
	if (op_elf_read_symbols(elf, job->fd, &symtab, err) < 0)
		return OP_NEVER_KEPT;
	if (best > own && op_elf_improve_symbols(debug_elf, debug_fd, &symtab, err) < 0)
		op_debug("the debug file of %s is of no use: %s", image->path, err->message);
	if (was_rewritten(job)) {
		image->id = image->seen_as.build_id;
		op_error_set(err, 0, "it was rewritten while it was being read");
		return OP_NEVER_KEPT;
	}
	op_debug("keeping %zu symbols of %s", symtab.ranges.count, image->path);
	if (op_image_store_keep_symbols(dir->images_fd, &image->id, &symtab, &dir->ownership, err) <
	    0)
		return OP_NOT_KEPT_YET;
	return OP_KEPT;
}

/* Names do not depend on a copy, so failing to make one is no failure of the whole. */
static void keep_copy(const struct job *job, int fd, const char *suffix)
{
	const struct op_session_dir *dir = job->keeper->dir;
	auto_close int kept = op_image_store_open(dir->images_fd, &job->image->id, suffix);
	struct op_file_stamp stamp = { 0 };
	struct op_error err;

	if (kept < 0 && stamp_file(fd, &stamp) && stamp.size <= OP_LARGEST_KEPT_FILE &&
	    !job->keeper->make_room(job->keeper->context, stamp.size))
		op_debug("%s: no copy is kept, for --max-size", job->image->path);
	else if (op_image_store_keep_file(dir->images_fd, &job->image->id, suffix, fd,
					  &dir->ownership, &err) < 0)
		op_log("%s: %s", job->image->path, err.message);
}

static enum op_keep_outcome keep(const struct job *job, struct op_error *err)
{
	struct op_live_image *image = job->image;
	auto_elf Elf *elf = op_elf_open(job->fd, err);
	bool debug_file_is_packaged = false;

	if (!elf)
		return OP_NEVER_KEPT;
	if (image->id.kind == OP_ID_NONE && op_image_id_of_file(job->fd, &image->id) < 0) {
		op_error_set(err, errno, "it has no build-id, and cannot be hashed");
		return OP_NEVER_KEPT;
	}

	auto_close int debug_fd =
		op_elf_has_dwarf(elf) ? -1 : open_debug_file(job, elf, &debug_file_is_packaged);
	enum op_keep_outcome outcome = keep_symbols(job, elf, debug_fd, err);

	if (outcome == OP_KEPT && !is_system_file(job))
		keep_copy(job, job->fd, OP_KEPT_BINARY);
	if (outcome == OP_KEPT && debug_fd >= 0 && !debug_file_is_packaged)
		keep_copy(job, debug_fd, OP_KEPT_DEBUG_FILE);
	return outcome;
}

enum op_keep_outcome op_keep_file(struct op_file_keeper *keeper, struct op_live_image *image,
				  const struct op_image_user *user, struct op_error *err)
{
	auto_close int fd = op_live_image_take_file(image, keeper->root, user, err);
	struct job job = { keeper, image, user, fd, { 0 } };

	if (fd < 0)
		return OP_NOT_KEPT_YET;
	if (!stamp_file(fd, &job.stamp)) {
		op_error_set(err, errno, "it could not be read");
		return OP_NOT_KEPT_YET;
	}

	const struct op_kept_file *known = op_table_find(&keeper->kept, &job.stamp);

	if (known && (image->id.kind == OP_ID_NONE || op_image_id_equal(&image->id, &known->id))) {
		image->id = known->id;
		return OP_KEPT;
	}

	enum op_keep_outcome outcome = keep(&job, err);

	if (keeper->kept.count >= MAX_REMEMBERED_FILES)
		op_table_clear(&keeper->kept);
	if (outcome == OP_KEPT)
		op_table_get(&keeper->kept, &job.stamp)->id = image->id;
	return outcome;
}
