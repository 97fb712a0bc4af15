#include "daemon/images/jit_files.h"

#include <fnmatch.h>

#include "daemon/tasks/proc.h"
#include "libop/session/jit_store.h"
#include "libutil/file.h"
#include "libutil/hash.h"
#include "libutil/units.h"

#define MAX_COPIED (256 * OP_MIB)

/* Start times are known to a clock tick, and files are stamped by a clock that lags by one. */
#define CLOCK_SLACK (30 * OP_MILLISECOND)

enum { PIECE_SIZE = 1024 * 1024, COMPARED_SIZE = 256 };

/* A file that is copied as it grows. */
struct tail {
	int fd;
	uint64_t copied;
	struct op_digest last_bytes;
};

struct op_jit_files {
	_Atomic(struct op_live_image *) dump_image;
	struct op_image_user dump_user;

	/* Under the image's lock. */
	bool is_prepared;
	int tmp_fd;
	struct op_proc_identity identity;
	struct tail tails[OP_JIT_FORMATS];
	uint64_t total_copied;
	uint64_t looked_at;
};

struct op_live_image *op_jit_image_create(int32_t pid)
{
	static atomic_uint created;
	auto_free char *name = op_format("anon (tgid:%d)", pid);
	struct op_live_image *image = op_live_image_named(OP_IMAGE_ANONYMOUS, name);
	const uint64_t unique[] = { op_clock_ns(CLOCK_REALTIME), (uint64_t)getpid(), (uint64_t)pid,
				    created++ };

	image->id = op_image_id_of_bytes(unique, sizeof(unique));
	image->keep_state = OP_KEEP_WANTED;
	image->jit = op_new(struct op_jit_files);
	image->jit->tmp_fd = -1;
	for (size_t format = 0; format < OP_JIT_FORMATS; format++)
		image->jit->tails[format].fd = -1;
	return image;
}

void op_jit_files_destroy(struct op_jit_files *files)
{
	if (!files)
		return;
	op_live_image_release(files->dump_image);
	op_close(&files->tmp_fd);
	for (size_t format = 0; format < OP_JIT_FORMATS; format++)
		op_close(&files->tails[format].fd);
	free(files);
}

bool op_is_jitdump_path(const char *path)
{
	const char *name = op_base_name(path);

	return name[0] == 'j' && fnmatch("jit-[0-9]*.dump", name, 0) == 0;
}

void op_jit_image_set_dump(struct op_live_image *image, struct op_live_image *dump,
			   const struct op_image_user *user)
{
	if (image->jit->dump_image)
		return;
	image->jit->dump_user = *user;
	image->jit->dump_image = op_live_image_hold(dump);
}

bool op_jit_image_has_dump(const struct op_live_image *image)
{
	return image->jit && image->jit->dump_image;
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

/* Takes up the file of this name in /tmp, unless we have that very file. Says what is wrong. */
static char *look_in_tmp(struct op_jit_files *files, enum op_jit_format format)
{
	auto_free char *name = op_format(format == OP_JIT_DUMP ? "jit-%d.dump" : "perf-%d.map",
					 files->identity.own_pid);
	struct tail *tail = &files->tails[format];
	struct stat status;
	struct stat held;
	auto_close int fd =
		files->tmp_fd < 0 ? -1 : op_open_regular(files->tmp_fd, name, O_NOFOLLOW, &status);

	if (fd < 0 && files->tmp_fd >= 0 && errno != ENOENT)
		return op_format("/tmp/%s cannot be read as a plain file: %s", name,
				 strerror(errno));
	if (fd < 0 ||
	    (tail->fd >= 0 && fstat(tail->fd, &held) == 0 && held.st_ino == status.st_ino))
		return NULL;
	if (why_distrusted(files, &status))
		return op_format("/tmp/%s is ignored because it %s", name,
				 why_distrusted(files, &status));
	op_close(&tail->fd);
	*tail = (struct tail){ .fd = op_take_fd(&fd) };
	return NULL;
}

void op_jit_image_prepare(struct op_live_image *image, const char *root,
			  const struct op_image_user *user)
{
	struct op_jit_files *files = image->jit;
	auto_free char *tmp = op_format("%s/proc/%d/root/tmp", root, user->tid);

	pthread_mutex_lock(&image->lock);
	if (!files->is_prepared && op_proc_read_identity(root, user->pid, &files->identity)) {
		files->is_prepared = true;
		files->tmp_fd = open(tmp, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		free(look_in_tmp(files, OP_JIT_PERF_MAP));
	}
	pthread_mutex_unlock(&image->lock);
}

/* All zeros if the file has become shorter than that. */
static struct op_digest digest_before(int fd, uint64_t end)
{
	size_t size = (size_t)OP_MIN(end, COMPARED_SIZE);
	char bytes[COMPARED_SIZE];

	return op_read_at(fd, bytes, size, end - size) < 0 ? (struct op_digest){ 0 } :
							     op_digest_bytes(bytes, size);
}

static int copy_new_bytes(struct op_live_image *image, enum op_jit_format format,
			  const struct op_session_dir *dir, struct op_error *err)
{
	struct op_jit_files *files = image->jit;
	struct tail *tail = &files->tails[format];
	struct op_digest last_bytes = digest_before(tail->fd, tail->copied);
	struct stat status;

	/* The JVM writes its map anew each time it is asked. */
	if (memcmp(&last_bytes, &tail->last_bytes, sizeof(last_bytes)) != 0)
		tail->copied = 0;
	if (fstat(tail->fd, &status) < 0)
		return 0;
	while (tail->copied < (uint64_t)status.st_size) {
		size_t size = (size_t)OP_MIN((uint64_t)status.st_size - tail->copied, PIECE_SIZE);
		auto_free char *bytes = op_alloc(size, 1);
		struct op_jit_piece piece = { format, tail->copied, files->looked_at, bytes, size };
		size_t compared = (size_t)OP_MIN(tail->copied + size, COMPARED_SIZE);

		if (files->total_copied + size > MAX_COPIED)
			return op_fail(err,
				       "its JIT files are over 256 MB, and the rest was not kept");
		if (op_read_at(tail->fd, bytes, size, tail->copied) < 0)
			break;
		if (op_jit_store_append(dir->images_fd, &image->id, &piece, &dir->ownership, err) <
		    0)
			return -1;
		tail->copied += size;
		files->total_copied += size;
		tail->last_bytes = compared <= size ?
					   op_digest_bytes(bytes + size - compared, compared) :
					   digest_before(tail->fd, tail->copied);
	}
	return 0;
}

void op_jit_image_catch_up(struct op_live_image *image, const char *root,
			   const struct op_session_dir *dir)
{
	struct op_jit_files *files = image->jit;
	struct op_live_image *dump = files->dump_image;
	uint64_t now = op_record_clock();
	struct op_error err;

	pthread_mutex_lock(&image->lock);
	if (dump && files->tails[OP_JIT_DUMP].fd < 0)
		files->tails[OP_JIT_DUMP].fd =
			op_live_image_take_file(dump, root, &files->dump_user, &err);
	op_replace_string(&image->problem, NULL);
	for (enum op_jit_format format = 0; format < OP_JIT_FORMATS; format++) {
		bool is_settled = format == OP_JIT_DUMP && files->tails[format].fd >= 0;
		auto_free char *complaint = is_settled ? NULL : look_in_tmp(files, format);

		if (files->tails[format].fd >= 0 && copy_new_bytes(image, format, dir, &err) < 0)
			op_replace_string(&image->problem, err.message);
		else if (complaint)
			op_replace_string(&image->problem, complaint);
	}
	if (!image->problem && !files->total_copied)
		op_replace_string(&image->problem, image->advice);
	files->looked_at = now;
	pthread_mutex_unlock(&image->lock);
}
