#include "libutil/file.h"

#include <limits.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "libutil/io_fault.h"

enum { COPY_CHUNK_SIZE = 128 * 1024 };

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
	auto_close int path_fd = op_open_noting_faults(dir_fd, path, O_PATH | O_CLOEXEC | flags);

	if (path_fd < 0)
		return -1;

	auto_close int fd = op_reopen_regular(path_fd, status);

	/* Without /proc, open by name again and rely on the file type checked above. */
	if (fd < 0 && errno == ENOENT) {
		fd = op_open_noting_faults(dir_fd, path,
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
		op_open_noting_faults(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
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

bool op_name_leads_to(int dir_fd, const char *name, int fd)
{
	struct stat named;
	struct stat held;

	if (fstatat(dir_fd, name, &named, 0) < 0 || fstat(fd, &held) < 0)
		return errno != ENOENT && errno != ENOTDIR && errno != ESTALE;
	return named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}
