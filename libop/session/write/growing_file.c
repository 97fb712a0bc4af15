#include "libop/session/write/growing_file.h"

#include "libutil/file.h"

int op_growing_file_append(struct op_growing_file *file, struct op_file_group *group,
			   const char *name, enum op_file_kind kind, const struct op_buffer *blocks,
			   struct op_error *err)
{
	auto_close int fd = op_append_private(group->dir_fd, name, &group->ownership);
	auto_buffer struct op_buffer bytes = { 0 };

	if (!file->size)
		op_put_file_header(&bytes, kind);
	op_buffer_append(&bytes, blocks->items, blocks->count);
	if (fd < 0 || op_write_all(fd, bytes.items, bytes.count) < 0)
		return op_fail_os(err, errno, "cannot write samples");
	group->space += op_space_for(file->size + bytes.count) - op_space_for(file->size);
	file->size += bytes.count;
	file->needs_sync = true;
	return 0;
}

int op_growing_file_sync(struct op_growing_file *file, const struct op_file_group *group,
			 const char *name, struct op_error *err)
{
	if (!file->needs_sync)
		return 0;

	auto_close int fd = op_append_private(group->dir_fd, name, &group->ownership);

	file->needs_sync = false;
	return fd < 0 || fdatasync(fd) < 0 ? op_fail_os(err, errno, "cannot sync samples") : 0;
}

int op_file_group_sync(const struct op_file_group *group, struct op_error *err)
{
	return fsync(group->dir_fd) < 0 ? op_fail_os(err, errno, "cannot sync samples") : 0;
}
