#include "daemon/machine/images/jit_files.h"

#include <pthread.h>

#include "libutil/file.h"
#include "libutil/hash.h"
#include "libutil/units.h"

/* Start times are known to a clock tick, and files are stamped by a clock that lags by one. */
#define CLOCK_SLACK (30 * OP_MILLISECOND)

enum { COMPARED_SIZE = 256 };

struct growing_file {
	int fd; /* O_PATH */
	uint64_t copied;
	struct op_digest last_bytes; /* of what was copied, to notice if the file is rewritten */
};

struct op_jit_files {
	pthread_mutex_t lock; /* of all the rest */
	bool is_prepared;
	int tmp_fd;
	struct op_process_identity identity;
	struct growing_file by_format[OP_JIT_FORMATS];
};

struct op_jit_files *op_jit_files_create(void)
{
	struct op_jit_files *files = op_new(struct op_jit_files);

	pthread_mutex_init(&files->lock, NULL);
	files->tmp_fd = -1;
	for (size_t format = 0; format < OP_JIT_FORMATS; format++)
		files->by_format[format].fd = -1;
	return files;
}

void op_jit_files_destroy(struct op_jit_files *files)
{
	if (!files)
		return;
	op_close(&files->tmp_fd);
	for (size_t format = 0; format < OP_JIT_FORMATS; format++)
		op_close(&files->by_format[format].fd);
	pthread_mutex_destroy(&files->lock);
	free(files);
}

/* Anyone can write to /tmp, and a process that had this pid before may have left its file. */
static const char *why_distrusted(const struct op_jit_files *files, const struct stat *status)
{
	if (status->st_uid != files->identity.user && status->st_uid != 0)
		return "belongs to another user";
	if (status->st_nlink > 1)
		return "has other hard links";
	if (op_timespec_ns(status->st_mtim) + CLOCK_SLACK < files->identity.started_at)
		return "is older than the process";
	return NULL;
}

static void start_file(struct growing_file *file, int fd)
{
	op_close(&file->fd);
	*file = (struct growing_file){ .fd = op_hold_file(fd) };
}

static char *look_in_tmp(struct op_jit_files *files, enum op_jit_format format)
{
	auto_free char *name = op_format(format == OP_JIT_DUMP ? "jit-%d.dump" : "perf-%d.map",
					 files->identity.own_pid);
	struct growing_file *file = &files->by_format[format];
	struct stat status;
	struct stat held;

	if (files->tmp_fd < 0)
		return NULL;

	auto_close int fd = op_open_regular(files->tmp_fd, name, O_NOFOLLOW, &status);

	if (fd < 0 && errno != ENOENT)
		return op_format("/tmp/%s cannot be read as a plain file: %s", name,
				 strerror(errno));
	if (fd < 0 ||
	    (file->fd >= 0 && fstat(file->fd, &held) == 0 && held.st_ino == status.st_ino))
		return NULL;
	if (why_distrusted(files, &status))
		return op_format("/tmp/%s is ignored because it %s", name,
				 why_distrusted(files, &status));
	start_file(file, fd);
	return NULL;
}

void op_jit_files_prepare(struct op_jit_files *files, const struct op_host *host,
			  const struct op_image_user *user)
{
	auto_free char *root = host->root_directory(host, user->tid);
	auto_free char *tmp = op_format("%s/tmp", root);

	pthread_mutex_lock(&files->lock);
	if (!files->is_prepared && host->read_identity(host, user->pid, &files->identity)) {
		files->is_prepared = true;
		files->tmp_fd = open(tmp, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		free(look_in_tmp(files, OP_JIT_PERF_MAP));
	}
	pthread_mutex_unlock(&files->lock);
}

char *op_jit_files_look_in_tmp(struct op_jit_files *files, enum op_jit_format format)
{
	pthread_mutex_lock(&files->lock);
	char *complaint = look_in_tmp(files, format);
	pthread_mutex_unlock(&files->lock);
	return complaint;
}

void op_jit_files_adopt(struct op_jit_files *files, enum op_jit_format format, int fd)
{
	pthread_mutex_lock(&files->lock);
	start_file(&files->by_format[format], fd);
	pthread_mutex_unlock(&files->lock);
}

bool op_jit_files_has(struct op_jit_files *files, enum op_jit_format format)
{
	pthread_mutex_lock(&files->lock);
	bool has_file = files->by_format[format].fd >= 0;
	pthread_mutex_unlock(&files->lock);
	return has_file;
}

/* The digest of the bytes before "end". All zeros if the file has become shorter than that. */
static struct op_digest digest_before(int fd, uint64_t end)
{
	size_t size = (size_t)OP_MIN(end, COMPARED_SIZE);
	char bytes[COMPARED_SIZE];

	return op_read_at(fd, bytes, size, end - size) < 0 ? (struct op_digest){ 0 } :
							     op_digest_bytes(bytes, size);
}

static void count_as_copied(struct growing_file *file, int fd, struct op_buffer *piece)
{
	size_t compared = (size_t)OP_MIN(file->copied + piece->count, COMPARED_SIZE);

	file->copied += piece->count;
	file->last_bytes =
		compared <= piece->count ?
			op_digest_bytes(piece->items + piece->count - compared, compared) :
			digest_before(fd, file->copied);
	piece->count = 0;
}

/* The JVM, for one, writes its map anew each time that it is asked for it. */
static void start_again_if_rewritten(struct growing_file *file, int fd)
{
	struct op_digest last_bytes = digest_before(fd, file->copied);

	if (memcmp(&last_bytes, &file->last_bytes, sizeof(last_bytes)) != 0)
		file->copied = 0;
}

static void read_tail(struct growing_file *file, size_t piece_size, struct op_jit_tail *tail)
{
	struct stat status;
	auto_close int fd = file->fd < 0 ? -1 : op_reopen_regular(file->fd, &status);

	tail->size = 0;
	if (fd < 0)
		return;
	if (tail->piece.count)
		count_as_copied(file, fd, &tail->piece);
	else
		start_again_if_rewritten(file, fd);
	tail->offset = file->copied;
	tail->size = (uint64_t)status.st_size - OP_MIN(file->copied, (uint64_t)status.st_size);

	size_t size = (size_t)OP_MIN(tail->size, piece_size);

	if (!size)
		return;
	op_vector_reserve(&tail->piece, size);
	if (op_read_at(fd, tail->piece.items, size, file->copied) == 0)
		tail->piece.count = size;
	else
		tail->size = 0;
}

void op_jit_files_read_tail(struct op_jit_files *files, enum op_jit_format format,
			    size_t piece_size, struct op_jit_tail *tail)
{
	pthread_mutex_lock(&files->lock);
	read_tail(&files->by_format[format], piece_size, tail);
	pthread_mutex_unlock(&files->lock);
}
