#include "libop/session/image_sweep.h"

#include "libop/session/image_store.h"
#include "libop/session/segment.h"
#include "libutil/file.h"
#include "libutil/units.h"

#define KEEP_UNUSED_SYMBOLS_FOR (7 * OP_DAY)

static bool add_ids_of_session(int samples_fd, const char *name, struct op_string_pool *used)
{
	auto_close int fd = openat(samples_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	op_auto(op_manifest_deinit) struct op_manifest manifest = { 0 };
	struct op_error err;

	if (fd < 0)
		return errno == ENOTDIR;
	if (op_manifest_read(fd, &manifest, &err) < 0)
		return err.code == ENOENT;
	op_each (info, &manifest.segments) {
		auto_segment struct op_segment *segment =
			op_segment_open(fd, info->number, NULL, &err);

		if (!segment || segment->damaged_blocks)
			return false;
		op_each (image, &segment->images)
			op_string_pool_add(used, op_image_id_show(&image->id).text);
	}
	return true;
}

static bool is_dispensable(int images_fd, const char *name)
{
	struct stat status;

	if (op_has_suffix(name, OP_KEPT_BINARY) || op_has_suffix(name, OP_KEPT_DEBUG_FILE) ||
	    op_has_suffix(name, OP_KEPT_JIT))
		return true;
	return op_has_suffix(name, OP_KEPT_SYMBOLS) && fstatat(images_fd, name, &status, 0) == 0 &&
	       op_timespec_ns(status.st_mtim) + KEEP_UNUSED_SYMBOLS_FOR <
		       op_clock_ns(CLOCK_REALTIME);
}

void op_sweep_images(const struct op_session_dir *dir)
{
	op_auto(op_string_pool_deinit) struct op_string_pool used = { 0 };
	auto_words struct op_words sessions = { 0 };
	auto_words struct op_words files = { 0 };

	if (op_list_directory(dir->samples_fd, ".", &sessions) < 0)
		return;
	op_each (session, &sessions) {
		if (!add_ids_of_session(dir->samples_fd, *session, &used))
			return;
	}

	size_t used_count = used.table.count;

	op_list_directory(dir->images_fd, ".", &files);
	op_each (file, &files) {
		auto_free char *id = op_strndup(*file, strcspn(*file, "."));

		if (op_string_pool_add(&used, id) >= used_count &&
		    is_dispensable(dir->images_fd, *file))
			unlinkat(dir->images_fd, *file, 0);
	}
}
