#include "libop/session/write/image_sweep.h"

#include "libop/session/read/recovery.h"
#include "libop/store/image_store.h"
#include "libutil/directory.h"
#include "libutil/units.h"

#define KEEP_UNUSED_SYMBOLS_FOR (7 * OP_DAY)

/* Returns false if the ids cannot be found out. A damaged or missing segment counts as empty. */
static bool add_ids_of_session(int fd, struct op_string_pool *used)
{
	op_auto(op_manifest_deinit) struct op_manifest manifest = { 0 };
	struct op_error err;

	if (op_manifest_load(fd, &manifest, &err) < 0)
		return op_error_is_data_loss(&err);
	op_each (info, &manifest.segments) {
		auto_segment struct op_segment *segment = op_segment_open(
			fd, info->number, op_manifest_run(&manifest, info->run), &err);

		if (!segment && !op_error_is_data_loss(&err))
			return false;
		for (size_t i = 0; segment && i < segment->images.count; i++)
			op_string_pool_add(used,
					   op_image_id_show(&segment->images.items[i].id).text);
	}
	return true;
}

static bool is_same_directory(int one, int other)
{
	struct stat a;
	struct stat b;

	return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* known_fd is a session to leave out, or -1. */
static bool add_ids_of_sessions(int samples_fd, int known_fd, struct op_string_pool *used)
{
	auto_words struct op_words names = { 0 };

	if (op_list_directory(samples_fd, ".", &names) < 0)
		return false;
	op_each (name, &names) {
		auto_close int fd = openat(samples_fd, *name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0 ? errno != ENOTDIR && errno != ENOENT :
			     !is_same_directory(fd, known_fd) && !add_ids_of_session(fd, used))
			return false;
	}
	return true;
}

static bool is_dispensable(int images_fd, const char *name, uint64_t grace_ns)
{
	struct stat status;

	if (op_has_suffix(name, OP_KEPT_BINARY) || op_has_suffix(name, OP_KEPT_DEBUG_FILE) ||
	    op_has_suffix(name, OP_KEPT_JIT) || op_has_suffix(name, OP_DRAFT_SUFFIX))
		return true;
	return op_has_suffix(name, OP_KEPT_SYMBOLS) && fstatat(images_fd, name, &status, 0) == 0 &&
	       (!grace_ns ||
		op_timespec_ns(status.st_mtim) + grace_ns < op_clock_ns(CLOCK_REALTIME));
}

/* The first "own" ids in used are those of the caller's session. Returns their disk space. */
static uint64_t sweep(int images_fd, struct op_string_pool *used, size_t own, bool may_remove,
		      uint64_t grace_ns)
{
	auto_words struct op_words files = { 0 };
	size_t used_count = used->table.count;
	uint64_t space = 0;

	op_list_directory(images_fd, ".", &files);
	op_each (file, &files) {
		auto_free char *text = op_strndup(*file, strcspn(*file, "."));
		uint32_t id = op_string_pool_add(used, text);

		if (id < own)
			space += op_tree_size(images_fd, *file);
		else if (may_remove && id >= used_count &&
			 is_dispensable(images_fd, *file, grace_ns))
			unlinkat(images_fd, *file, 0);
	}
	return space;
}

void op_sweep_images(const struct op_session_dir *dir)
{
	op_auto(op_string_pool_deinit) struct op_string_pool used = { 0 };

	if (op_session_dir_state(dir) != OP_DIR_REMOVED &&
	    add_ids_of_sessions(dir->samples_fd, -1, &used))
		sweep(dir->images_fd, &used, 0, true, KEEP_UNUSED_SYMBOLS_FOR);
}

uint64_t op_sweep_images_while_recording(const struct op_session_dir *dir, int session_fd,
					 struct op_string_pool *in_use)
{
	bool is_known = add_ids_of_session(session_fd, in_use);
	size_t own = in_use->table.count;

	is_known = is_known && add_ids_of_sessions(dir->samples_fd, session_fd, in_use);
	return sweep(dir->images_fd, in_use, own, is_known, 0);
}
