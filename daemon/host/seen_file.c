#include "daemon/host/seen_file.h"

#include <fnmatch.h>

#include "libop/image/elf/elf_file.h"
#include "libutil/path.h"
#include "libutil/units.h"

bool op_is_jitdump_path(const char *path)
{
	const char *name = op_base_name(path);

	return name[0] == 'j' && fnmatch("jit-[0-9]*.dump", name, 0) == 0;
}

bool op_seen_file_is_unchanged(const struct op_seen_file *file, int fd)
{
	struct stat status;

	if (file->mapping.build_id.kind != OP_ID_NONE) {
		struct op_image_id id = op_elf_build_id_of_fd(fd);

		return op_image_id_equal(&id, &file->mapping.build_id);
	}

	/* A jitdump is meant to grow. */
	if (op_is_jitdump_path(file->mapping.path))
		return true;
	if (fstat(fd, &status) < 0)
		return false;

	/*
	 * Prefer the ctime, since "cp -p" sets the mtime back. But unlinking a file changes its
	 * ctime, so a deleted file is judged by its mtime. A time in the future comes from a wrong
	 * clock, not a write.
	 */
	uint64_t changed = op_timespec_ns(status.st_nlink ? status.st_ctim : status.st_mtim);

	return changed <= file->seen_at || changed > op_clock_ns(CLOCK_REALTIME);
}
