#include "daemon/host/live/locate.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "daemon/machine/images/jit_files.h"

#include "libop/image/elf/elf_file.h"
#include "libutil/file.h"
#include "libutil/units.h"

struct candidate {
	char *path;
	bool through_process; /* so a device number that differs (overlayfs, btrfs) is no matter */
	bool is_running; /* a program cannot be written to while it runs */
};

bool op_file_is_unchanged(const struct op_live_image *image, int fd)
{
	struct stat status;

	if (image->seen_as.build_id.kind != OP_ID_NONE) {
		struct op_image_id id = op_elf_build_id_of_fd(fd);

		return op_image_id_equal(&id, &image->seen_as.build_id);
	}
	/* It is meant to grow. */
	if (op_is_jitdump_path(image->path))
		return true;
	if (fstat(fd, &status) < 0)
		return false;

	/*
	 * Removing a file moves its ctime, and "cp -p" over it sets its mtime back. A time in the
	 * future is that of a wrong clock, not of a write.
	 */
	uint64_t changed = op_timespec_ns(status.st_nlink ? status.st_ctim : status.st_mtim);

	return changed <= image->seen_at || changed > op_clock_ns(CLOCK_REALTIME);
}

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
static int try_candidate(const struct op_live_image *image, const struct candidate *candidate)
{
	struct stat status;
	auto_close int fd = op_open_regular(AT_FDCWD, candidate->path, 0, &status);
	bool has_build_id = image->seen_as.build_id.kind != OP_ID_NONE;

	if (fd < 0)
		return -1;
	if (has_build_id ? op_file_is_unchanged(image, fd) :
			   is_same_inode(&image->seen_as, candidate, fd, &status) &&
				   (candidate->is_running || op_file_is_unchanged(image, fd)))
		return op_take_fd(&fd);
	errno = ESTALE;
	return -1;
}

/* It has no file. Ours is the same as that of every process of our word size. */
static int copy_vdso(const struct op_live_image *image, const char *root,
		     const struct op_image_user *user, struct op_error *err)
{
	bool is_like_ours = strcmp(image->path, OP_VDSO_IMAGE) == 0;
	size_t size = (size_t)OP_MIN(user->end - user->start, OP_MIB);
	auto_free char *path = op_format("%s/proc/%d/mem", root, user->tid);
	auto_free char *bytes = op_alloc(size, 1);
	auto_close int memory = is_like_ours ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	auto_close int fd = memfd_create("vdso", MFD_CLOEXEC);
	const void *ours =
		(const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)

	if (fd < 0 || (!is_like_ours && op_read_at(memory, bytes, size, user->start) < 0) ||
	    op_write_all(fd, is_like_ours ? ours : bytes, size) < 0)
		return op_fail_os(err, errno, "it could not be read");
	return op_take_fd(&fd);
}

int op_locate_image(const struct op_live_image *image, const char *root,
		    const struct op_image_user *user, struct op_error *err)
{
	if (image->kind == OP_IMAGE_VDSO)
		return copy_vdso(image, root, user, err);

	const struct candidate candidates[] = {
		{ op_format("%s/proc/%d/map_files/%" PRIx64 "-%" PRIx64, root, user->tid,
			    user->start, user->end),
		  .through_process = true, .is_running = true },
		{ op_format("%s/proc/%d/root%s", root, user->tid, image->path),
		  .through_process = true },
		{ op_format("%s/proc/%d/exe", root, user->tid), .through_process = true,
		  .is_running = true },
		{ op_format("%s/proc/%d/root%s", root, user->parent, image->path),
		  .through_process = true },
		{ op_format("%s%s", root, image->path), .through_process = false },
	};
	int fd = -1;
	int code = 0;

	for (size_t i = 0; i < OP_COUNT_OF(candidates); i++) {
		if (fd < 0) {
			fd = try_candidate(image, &candidates[i]);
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
