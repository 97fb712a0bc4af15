#include "pp/archive/tree.h"

#include "libop/session/write/directory.h"
#include "libutil/directory.h"
#include "libutil/escape.h"
#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/units.h"

void op_archive_tree_deinit(struct op_archive_tree *tree)
{
	free(tree->root);
	op_string_pool_deinit(&tree->listed);
}

bool op_is_plain_path(const char *path)
{
	return *path == '/' && !strstr(path, "/../") && !op_has_suffix(path, "/..") &&
	       !op_has_suffix(path, "/") && !op_has_suffix(path, "/.");
}

static bool is_new(struct op_archive_tree *tree, const char *text)
{
	size_t known = tree->listed.table.count;

	return op_string_pool_add(&tree->listed, text) == known;
}

/* Prints the path, unless it has been printed before. */
static void list_path(struct op_archive_tree *tree, const char *path)
{
	if (is_new(tree, path)) {
		op_print_escaped(stdout, path);
		putchar('\n');
	}
}

/*
 * Creates and opens the path's directory, and follows no symbolic link below the root. Directories
 * inside the session directory are made private.
 */
static int open_parent(const struct op_archive_tree *tree, const char *path)
{
	auto_free char *directories = op_strndup(path, (size_t)(op_base_name(path) - path));
	mode_t mode = op_after_prefix(path, OP_SYSTEM_SESSION_DIR "/") ? 0700 : 0777;
	auto_close int fd = open(tree->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (char *rest = directories; rest && fd >= 0;) {
		const char *name = strsep(&rest, "/");
		bool is_shared = strlen(OP_SYSTEM_SESSION_DIR) >= (size_t)(name - directories);

		if (!*name)
			continue;
		if (mkdirat(fd, name, is_shared ? 0777 : mode) < 0 && errno != EEXIST)
			return -1;

		auto_close int parent = op_take_fd(&fd);

		fd = op_open_subdirectory(parent, name);
	}
	return op_take_fd(&fd);
}

/* A file of /proc has no size until it has been read. */
static int copy_content(int from, int to, const struct stat *status)
{
	auto_buffer struct op_buffer content = { 0 };

	if (status->st_size)
		return op_copy_file(from, to, (uint64_t)status->st_size);
	return op_read_fd(from, OP_GIB, &content) < 0 ?
		       -1 :
		       op_write_all(to, content.items, content.count);
}

static bool can_anyone_reach(const char *path)
{
	auto_free char *directory = realpath(path, NULL);
	struct stat status;

	for (char *slash; directory && (slash = strrchr(directory, '/')) != directory;) {
		*slash = '\0';
		if (stat(directory, &status) < 0 || !(status.st_mode & S_IXOTH))
			return false;
	}
	return directory;
}

/*
 * The archive's directories are open to all, so a file is private if one of its own directories
 * was. So is a file without a size, which is from /proc and may hold kernel addresses.
 */
static mode_t mode_of_copy(const char *original, const struct stat *status)
{
	bool is_private = !status->st_size || !can_anyone_reach(original);

	return (status->st_mode & (is_private ? 0700 : 0755)) | 0600;
}

static int copy(int fd, const struct stat *status, mode_t mode, int parent_fd, const char *name)
{
	const struct timespec times[] = { status->st_atim, status->st_mtim };
	struct stat existing;

	if (fstatat(parent_fd, name, &existing, AT_SYMLINK_NOFOLLOW) == 0) {
		if (existing.st_dev == status->st_dev && existing.st_ino == status->st_ino)
			return 0;
		if (unlinkat(parent_fd, name, 0) < 0)
			return -1;
	}

	auto_close int to = openat(parent_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (to >= 0 && copy_content(fd, to, status) == 0 && futimens(to, times) == 0)
		return 0;

	int code = errno;

	if (to >= 0)
		unlinkat(parent_fd, name, 0);
	errno = code;
	return -1;
}

int op_archive_tree_add(struct op_archive_tree *tree, int fd, const char *name, const char *path,
			struct op_error *err)
{
	struct stat status;

	if (!tree->root) {
		list_path(tree, name);
		return 0;
	}
	if (!op_is_plain_path(path))
		return op_fail(err, "%s has no place in an archive", path);
	if (!is_new(tree, path))
		return 0;

	auto_close int parent_fd = open_parent(tree, path);

	if (parent_fd < 0 || fstat(fd, &status) < 0 ||
	    copy(fd, &status, mode_of_copy(name, &status), parent_fd, op_base_name(path)) < 0)
		return op_fail_os(err, errno, "cannot copy %s to %s%s", name, tree->root, path);
	return 0;
}

int op_archive_tree_add_file(struct op_archive_tree *tree, const char *name, const char *path,
			     struct op_error *err)
{
	auto_close int fd = op_open_regular(AT_FDCWD, name, 0, NULL);

	if (fd < 0)
		return op_fail_os(err, errno, "cannot read %s", name);
	return op_archive_tree_add(tree, fd, name, path, err);
}
