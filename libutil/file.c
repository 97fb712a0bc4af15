#include "libutil/file.h"

#include <limits.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "libutil/io_fault.h"

enum { COPY_CHUNK_SIZE = 128 * 1024 };

static int open_noting_faults(int dir_fd, const char *path, int flags)
{
	return op_note_io(openat(dir_fd, path, flags), dir_fd, path);
}

static int check_regular(int fd, struct stat *status)
{
	struct stat unused;

	if (!status)
		status = &unused;
	if (fstat(fd, status) < 0)
		return -1;
	if (S_ISREG(status->st_mode))
		return 0;
	if (S_ISLNK(status->st_mode))
		errno = ELOOP;
	else
		errno = S_ISDIR(status->st_mode) ? EISDIR : ENODEV;
	return -1;
}

int op_reopen_regular(int path_fd, struct stat *status)
{
	char link[32];

	if (check_regular(path_fd, status) < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
	return op_note_io(open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path_fd, NULL);
}

int op_open_regular(int dir_fd, const char *path, int flags, struct stat *status)
{
	auto_close int path_fd = open_noting_faults(dir_fd, path, O_PATH | O_CLOEXEC | flags);

	if (path_fd < 0)
		return -1;

	auto_close int fd = op_reopen_regular(path_fd, status);

	/* Without /proc, open by name again and rely on the file type checked above. */
	if (fd < 0 && errno == ENOENT) {
		fd = open_noting_faults(dir_fd, path,
					O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
		if (fd >= 0 && check_regular(fd, status) < 0)
			return -1;
	}
	return op_take_fd(&fd);
}

int op_hold_file(int fd)
{
	auto_free char *link = op_format("/proc/self/fd/%d", fd);

	return open(link, O_PATH | O_CLOEXEC);
}

int op_open_subdirectory(int dir_fd, const char *name)
{
	return open_noting_faults(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int op_read_fd(int fd, size_t limit, struct op_buffer *content)
{
	content->count = 0;
	for (;;) {
		op_vector_reserve(content, content->count + 4096);

		ssize_t got = read(fd, content->items + content->count,
				   content->capacity - content->count);

		if (got == 0)
			return 0;
		if (got < 0 && errno != EINTR)
			return op_note_io(-1, fd, NULL);
		if (got > 0)
			content->count += (size_t)got;
		if (content->count > limit) {
			errno = EFBIG;
			return -1;
		}
	}
}

int op_read_file(int dir_fd, const char *path, size_t limit, struct op_buffer *content)
{
	auto_close int fd =
		open_noting_faults(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || check_regular(fd, &status) < 0)
		return -1;
	if ((uint64_t)status.st_size > limit) {
		errno = EFBIG;
		return -1;
	}
	return op_read_fd(fd, limit, content);
}

char *op_read_setting(const char *root, const char *path)
{
	auto_free char *full_path = op_format("%s%s", root, path);
	auto_buffer struct op_buffer content = { 0 };

	if (op_read_file(AT_FDCWD, full_path, 1 << 20, &content) < 0)
		return NULL;
	return op_strdup(op_trim(op_buffer_text(&content)));
}

int64_t op_read_number(const char *root, const char *path, int64_t fallback)
{
	auto_free char *text = op_read_setting(root, path);
	char *end;

	if (!text)
		return fallback;

	int64_t number = strtoll(text, &end, 10);

	return end == text ? fallback : number;
}

int op_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));

		if (got == 0)
			errno = ENODATA;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return op_note_io(-1, fd, NULL);
	}
	return 0;
}

int op_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int op_copy_file(int from, int to, uint64_t size)
{
	auto_free char *chunk = op_alloc(COPY_CHUNK_SIZE, 1);

	/* Clear O_APPEND, because FICLONE refuses a file that is open for appending. */
	if (fcntl(to, F_SETFL, 0) == 0 && ioctl(to, FICLONE, from) == 0)
		return 0;
	for (uint64_t at = 0; at < size; at += COPY_CHUNK_SIZE) {
		size_t length = (size_t)OP_MIN(size - at, COPY_CHUNK_SIZE);

		if (op_read_at(from, chunk, length, at) < 0 || op_write_all(to, chunk, length) < 0)
			return -1;
	}
	return 0;
}

/* syncfs also writes out other programs' files, so it is kept for when it saves a lot. */
bool op_sync_together(int fd, size_t file_count)
{
	enum { MANY_FILES = 512 };

	return file_count >= MANY_FILES && syncfs(fd) == 0;
}

char *op_read_link(int dir_fd, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir_fd, path, target, sizeof(target));

	return length < 0 ? NULL : op_strndup(target, (size_t)length);
}

int op_list_directory(int dir_fd, const char *path, struct op_words *names)
{
	auto_close int fd = open_noting_faults(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	auto_closedir DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return -1;
	op_take_fd(&fd);
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			op_words_add(names, entry->d_name);
	}
	return 0;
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
	for (const struct dirent *entry; (entry = readdir(dir));) {
		const char *name = entry->d_name;
		struct stat status;

		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;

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
	return failure;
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

bool op_name_leads_to(int dir_fd, const char *name, int fd)
{
	struct stat named;
	struct stat held;

	if (fstatat(dir_fd, name, &named, 0) < 0 || fstat(fd, &held) < 0)
		return errno != ENOENT && errno != ENOTDIR && errno != ESTALE;
	return named.st_dev == held.st_dev && named.st_ino == held.st_ino;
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

const char *op_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

void op_close_all_but(const int *kept_fds, size_t count)
{
	auto_words struct op_words names = { 0 };

	op_list_directory(AT_FDCWD, "/proc/self/fd", &names);
	op_each (name, &names) {
		int fd = (int)strtol(*name, NULL, 10);
		bool is_kept = false;

		for (size_t i = 0; i < count; i++)
			is_kept |= fd == kept_fds[i];
		if (!is_kept)
			close(fd);
	}
}

void op_allow_many_descriptors(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

char *op_normal_path(const char *path)
{
	auto_free char *copy = op_strdup(path);
	struct op_buffer normal = { 0 };

	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, "/");

		if (strcmp(name, "..") == 0) {
			while (normal.count && normal.items[--normal.count] != '/')
				continue;
		} else if (*name && strcmp(name, ".") != 0) {
			op_buffer_printf(&normal, "/%s", name);
		}
	}
	if (!normal.count)
		op_buffer_printf(&normal, "/");
	return op_buffer_text(&normal);
}

char *op_absolute_path(const char *path)
{
	char *resolved = realpath(path, NULL);

	if (resolved)
		return resolved;

	auto_free char *current = *path == '/' ? NULL : getcwd(NULL, 0);

	return current ? op_format("%s/%s", current, path) : op_strdup(path);
}

char *op_program_directory(void)
{
	auto_free char *program = op_read_link(AT_FDCWD, "/proc/self/exe");

	if (!program)
		return op_strdup(".");
	return op_strndup(program, (size_t)(op_base_name(program) - program) - 1);
}

char *op_find_program(const char *name)
{
	if (strchr(name, '/'))
		return op_absolute_path(name);

	auto_free char *search_path = op_strdup(getenv("PATH") ?: "/bin:/usr/bin");
	char *rest = search_path;

	while (rest) {
		const char *directory = strsep(&rest, ":");
		auto_free char *candidate = op_format("%s/%s", *directory ? directory : ".", name);
		struct stat status;

		if (stat(candidate, &status) == 0 && S_ISREG(status.st_mode) &&
		    access(candidate, X_OK) == 0)
			return op_absolute_path(candidate);
	}
	return op_strdup(name);
}
