#include "libop/session/write/reserve.h"

#include "libop/session/format/segment_files.h"
#include "libutil/directory.h"
#include "libutil/file.h"

#define RESERVED_SEGMENT "segment"

/* A manifest may gain this much, in notices, before a draft is used. */
enum { MANIFEST_GROWTH = 16 * 1024 };

/* One is for when the disk fills, and one for the end of the run. */
static const char *const drafts[] = { "manifest1", "manifest2" };

static int allocate(int dir_fd, const char *name, uint64_t size,
		    const struct op_ownership *ownership)
{
	auto_close int fd = op_append_private(dir_fd, name, ownership);

	if (fd < 0)
		return -1;
	if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) < 0 && op_is_disk_full(errno))
		return -1;
	return 0;
}

int op_reserve_fill(int session_fd, uint64_t manifest_size, const struct op_ownership *ownership)
{
	auto_close int fd = op_private_directory(session_fd, OP_RESERVE_DIR, ownership);

	if (fd < 0)
		return -1;
	for (size_t i = 0; i < OP_COUNT_OF(drafts); i++) {
		if (allocate(fd, drafts[i], manifest_size + MANIFEST_GROWTH, ownership) < 0)
			return -1;
	}

	auto_close int segment_fd = op_private_directory(fd, RESERVED_SEGMENT, ownership);

	if (segment_fd < 0)
		return -1;

	/* The manifest holds the description of the run, so it is at least as large. */
	return allocate(segment_fd, OP_INDEX_FILE, manifest_size + OP_RESERVED_FOR_WINDOWS,
			ownership);
}

void op_reserve_remove(int session_fd)
{
	op_remove_tree(session_fd, OP_RESERVE_DIR);
}

int op_reserve_take_segment(int session_fd, const char *name)
{
	auto_close int fd = op_open_subdirectory(session_fd, OP_RESERVE_DIR);

	if (fd < 0 || renameat(fd, RESERVED_SEGMENT, session_fd, name) < 0)
		return -1;
	return op_open_subdirectory(session_fd, name);
}

static int use_draft(int reserve_fd, const char *name, int session_fd,
		     const struct op_buffer *content, const struct op_ownership *ownership)
{
	auto_close int fd = op_append_private(reserve_fd, name, ownership);

	if (fd >= 0 && op_write_all(fd, content->items, content->count) == 0 &&
	    fdatasync(fd) == 0 && renameat(reserve_fd, name, session_fd, OP_MANIFEST_FILE) == 0)
		return fsync(session_fd);

	int code = errno;

	unlinkat(reserve_fd, name, 0);
	errno = code;
	return -1;
}

int op_reserve_write_manifest(int session_fd, const struct op_buffer *content,
			      const struct op_ownership *ownership)
{
	auto_close int fd = op_open_subdirectory(session_fd, OP_RESERVE_DIR);

	/* A draft that is used up has no blocks reserved, so try the next if it fails. */
	for (size_t i = 0; fd >= 0 && i < OP_COUNT_OF(drafts); i++) {
		if (use_draft(fd, drafts[i], session_fd, content, ownership) == 0)
			return 0;
	}
	return -1;
}
