#include "daemon/host/live/locate.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "libutil/file.h"

struct candidate {
	char *path;

	/* The path goes through the process, so the device may differ, as on overlayfs or btrfs. */
	bool through_process;

	/* It is the file in use, whose times need no check: a running program cannot be written. */
	bool is_running;
};

static bool is_same_inode(const struct op_mapping_record *mapping,
			  const struct candidate *candidate, int fd, const struct stat *status)
{
	/* The ioctl is declared for a long, but file systems store an int. */
	uint32_t generation[2] = { 0 };

	if (status->st_ino != mapping->inode)
		return false;
	if (mapping->generation && ioctl(fd, FS_IOC_GETVERSION, generation) == 0)
		return generation[0] == (uint32_t)mapping->generation;
	return candidate->through_process || status->st_dev == mapping->device;
}

/* Fails with -1 and errno; ESTALE means that it is another file. */
static int try_candidate(const struct op_seen_file *file, const struct candidate *candidate)
{
	struct stat status;
	auto_close int fd = op_open_regular(AT_FDCWD, candidate->path, 0, &status);
	bool has_build_id = file->mapping.build_id.kind != OP_ID_NONE;

	if (fd < 0)
		return -1;
	if (has_build_id ? op_seen_file_is_unchanged(file, fd) :
			   is_same_inode(&file->mapping, candidate, fd, &status) &&
				   (candidate->is_running || op_seen_file_is_unchanged(file, fd)))
		return op_take_fd(&fd);
	errno = ESTALE;
	return -1;
}

int op_locate_file(const char *root, const struct op_seen_file *file,
		   const struct op_image_user *user, struct op_error *err)
{
	const char *path = file->mapping.path;
	const struct candidate candidates[] = {
		{ op_format("%s/proc/%d/map_files/%" PRIx64 "-%" PRIx64, root, user->tid,
			    user->start, user->end),
		  .through_process = true, .is_running = true },
		{ op_format("%s/proc/%d/root%s", root, user->tid, path), .through_process = true },
		{ op_format("%s/proc/%d/exe", root, user->tid), .through_process = true,
		  .is_running = true },
		{ op_format("%s/proc/%d/root%s", root, user->parent, path),
		  .through_process = true },
		{ op_format("%s%s", root, path), .through_process = false },
	};
	int fd = -1;
	int code = 0;

	for (size_t i = 0; i < OP_COUNT_OF(candidates); i++) {
		if (fd < 0) {
			fd = try_candidate(file, &candidates[i]);
			code = errno;
		}
		free(candidates[i].path);
	}
	if (fd >= 0)
		return fd;
	if (code == ESTALE)
		return op_fail(err, "another file had taken its place before it could be read");
	if (code == ENOENT)
		return op_fail(err, "it was gone before it could be read");
	return op_fail_os(err, code, "it could not be read");
}
