#include "libutil/directory.h"

#include "libutil/io_fault.h"

int op_open_subdirectory(int dir_fd, const char *name)
{
	return op_open_noting_faults(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* At the end or after a failure it returns NULL, and errno tells which. It skips "." and "..". */
static const struct dirent *next_entry(DIR *dir)
{
	const struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(dir);
	} while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
	return entry;
}

int op_list_directory(int dir_fd, const char *path, struct op_words *names)
{
	auto_close int fd = op_open_noting_faults(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	auto_closedir DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return -1;
	op_take_fd(&fd);
	for (const struct dirent *entry; (entry = next_entry(dir));)
		op_words_add(names, entry->d_name);
	return errno ? op_note_io(-1, dir_fd, path) : 0;
}

/* Returns the errno of the last failure, or 0. */
static int list_below(const char *directory, const char *prefix, int depth, struct op_words *paths)
{
	enum { DEEPEST = 256 };
	int failure = 0;

	if (depth >= DEEPEST)
		return ELOOP;

	auto_free char *path = op_format("%s/%s", directory, prefix);
	auto_closedir DIR *dir = opendir(path);

	if (!dir) {
		op_note_io(-1, AT_FDCWD, path);
		return errno;
	}
	for (const struct dirent *entry; (entry = next_entry(dir));) {
		const char *name = entry->d_name;
		struct stat status;
		bool is_directory = entry->d_type == DT_DIR ||
				    (entry->d_type == DT_UNKNOWN &&
				     fstatat(dirfd(dir), name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
				     S_ISDIR(status.st_mode));
		auto_free char *below = op_format("%s%s%s", prefix, name, is_directory ? "/" : "");

		if (is_directory)
			failure = list_below(directory, below, depth + 1, paths) ?: failure;
		else
			op_vector_push(paths, op_take(&below));
	}
	if (errno)
		op_note_io(-1, AT_FDCWD, path);
	return errno ?: failure;
}

int op_list_tree(const char *directory, struct op_words *paths)
{
	int failure = list_below(directory, "", 0, paths);

	op_words_sort(paths);
	errno = failure;
	return failure ? -1 : 0;
}

int op_remove_tree(int dir_fd, const char *path)
{
	if (unlinkat(dir_fd, path, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -1;

	auto_close int fd = op_open_subdirectory(dir_fd, path);
	auto_words struct op_words names = { 0 };

	if (fd < 0 || op_list_directory(fd, ".", &names) < 0)
		return -1;
	op_each (name, &names) {
		if (op_remove_tree(fd, *name) < 0)
			return -1;
	}
	return unlinkat(dir_fd, path, AT_REMOVEDIR);
}

uint64_t op_tree_size(int dir_fd, const char *path)
{
	struct stat status;

	if (fstatat(dir_fd, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;

	auto_close int fd = S_ISDIR(status.st_mode) ? op_open_subdirectory(dir_fd, path) : -1;
	auto_words struct op_words names = { 0 };
	uint64_t size = OP_MAX((uint64_t)status.st_size, (uint64_t)status.st_blocks * S_BLKSIZE);

	if (fd < 0 || op_list_directory(fd, ".", &names) < 0)
		return size;
	op_each (name, &names)
		size += op_tree_size(fd, *name);
	return size;
}

int op_make_directories(const char *path, mode_t mode)
{
	auto_free char *partial = op_strdup(path);

	for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(partial, mode) < 0 && errno != EEXIST)
			return -1;
		*slash = '/';
	}
	return mkdir(path, mode) < 0 && errno != EEXIST ? -1 : 0;
}
