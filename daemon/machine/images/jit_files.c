#include "daemon/machine/images/jit_files.h"

#include <fnmatch.h>

#include "daemon/host/live/proc.h"
#include "libop/store/jit_store.h"
#include "libutil/errand.h"
#include "libutil/file.h"
#include "libutil/hash.h"
#include "libutil/units.h"

#define MAX_COPIED (256 * OP_MIB)

/* Start times are known to a clock tick, and files are stamped by a clock that lags by one. */
#define CLOCK_SLACK (30 * OP_MILLISECOND)

#define ASK_FOR_ROOM_AFTER OP_MINUTE

enum { PIECE_SIZE = 1024 * 1024, COMPARED_SIZE = 256, USUAL_COMPRESSION = 4 };

/* A file that is copied as it grows. */
struct tail {
	int fd; /* O_PATH */
	uint64_t copied;
	struct op_digest last_bytes;
};

struct op_jit_files {
	_Atomic(struct op_live_image *) dump_image;
	struct op_image_user dump_user;

	/* Under the image's lock, which only errands take. */
	bool is_prepared;
	int tmp_fd;
	struct op_proc_identity identity;
	struct tail tails[OP_JIT_FORMATS];

	/* For the thread that writes the session. */
	uint64_t total_copied;
	uint64_t whole_until; /* all that was written before this time has been copied */
	bool is_cut[OP_JIT_FORMATS]; /* and the store says so */
	bool is_behind;
	uint64_t ask_for_room_at;
};

/* The job of the errands that read one of the files, a piece at a time. */
struct reading {
	const char *root;
	struct op_live_image *image;
	struct op_image_user user; /* all zeros if the process's files are not to be looked for */
	enum op_jit_format format;
	bool wants_bytes;

	char *complaint;
	uint64_t offset;
	uint64_t left; /* in the file, from the offset on */
	struct op_buffer piece; /* if it is there when an errand starts, it has been stored */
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
	*tail = (struct tail){ .fd = op_hold_file(fd) };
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

static void destroy_reading(void *job)
{
	struct reading *reading = job;

	op_live_image_release(reading->image);
	op_buffer_deinit(&reading->piece);
	free(reading->complaint);
	free(reading);
}

static void find_file(struct reading *reading)
{
	struct op_jit_files *files = reading->image->jit;
	struct op_live_image *dump = files->dump_image;
	struct tail *tail = &files->tails[reading->format];
	struct op_error ignored;

	if (reading->format == OP_JIT_DUMP && dump && tail->fd < 0) {
		auto_close int fd =
			op_live_image_open(dump, reading->root, &files->dump_user, &ignored);

		tail->fd = fd < 0 ? -1 : op_hold_file(fd);
		op_live_image_drop_file(dump);
	}

	/* Once the process has ended and been looked at, its pid may be another's. */
	if ((reading->format != OP_JIT_DUMP || tail->fd < 0) &&
	    (reading->user.pid || !reading->image->has_ended))
		reading->complaint = look_in_tmp(files, reading->format);
}

static void pass_stored_piece(struct tail *tail, int fd, struct op_buffer *piece)
{
	size_t compared = (size_t)OP_MIN(tail->copied + piece->count, COMPARED_SIZE);

	tail->copied += piece->count;
	tail->last_bytes =
		compared <= piece->count ?
			op_digest_bytes(piece->items + piece->count - compared, compared) :
			digest_before(fd, tail->copied);
	piece->count = 0;
}

static void read_tail(struct reading *reading, struct tail *tail)
{
	struct stat status;
	auto_close int fd = tail->fd < 0 ? -1 : op_reopen_regular(tail->fd, &status);

	reading->left = 0;
	if (fd < 0)
		return;
	if (reading->piece.count) {
		pass_stored_piece(tail, fd, &reading->piece);
	} else {
		struct op_digest last_bytes = digest_before(fd, tail->copied);

		/* The JVM writes its map anew each time it is asked. */
		if (memcmp(&last_bytes, &tail->last_bytes, sizeof(last_bytes)) != 0)
			tail->copied = 0;
	}
	reading->offset = tail->copied;
	reading->left = (uint64_t)status.st_size - OP_MIN(tail->copied, (uint64_t)status.st_size);
	if (!reading->wants_bytes || !reading->left)
		return;

	size_t size = (size_t)OP_MIN(reading->left, PIECE_SIZE);

	op_vector_reserve(&reading->piece, size);
	if (op_read_at(fd, reading->piece.items, size, tail->copied) == 0)
		reading->piece.count = size;
	else
		reading->left = 0;
}

/* The first errand only finds the file and measures what is new. Each later one reads a piece. */
static void read_step(void *job)
{
	struct reading *reading = job;
	struct op_live_image *image = reading->image;

	if (!reading->wants_bytes && reading->user.pid)
		op_jit_image_prepare(image, reading->root, &reading->user);
	pthread_mutex_lock(&image->lock);
	if (!reading->wants_bytes)
		find_file(reading);
	read_tail(reading, &image->jit->tails[reading->format]);
	pthread_mutex_unlock(&image->lock);
}

static int take_step(struct reading **reading, struct op_error *err)
{
	struct op_errand errand = { .run = read_step,
				    .destroy = destroy_reading,
				    .job = *reading,
				    .path = (*reading)->image->path };

	if (op_errand_run(&errand, err) == 0)
		return 0;
	*reading = NULL;
	return op_fail_within(err, "its JIT files cannot be read");
}

static int check_room(struct op_jit_files *files, const struct op_shelf *shelf, uint64_t size,
		      struct op_error *err)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (now >= files->ask_for_room_at && shelf->make_room(shelf->context, size))
		return 0;
	if (now >= files->ask_for_room_at)
		files->ask_for_room_at = now + ASK_FOR_ROOM_AFTER;
	op_notify(shelf->notices, OP_NOTE,
		  "the perf map or jitdump of a process does not fit within --max-size, so its JIT "
		  "code gets no names; raise it");
	return op_fail(err, "its JIT files do not fit within --max-size; raise that");
}

static int store_piece(const struct reading *reading, const struct op_session_dir *dir, size_t size,
		       struct op_error *err)
{
	struct op_jit_files *files = reading->image->jit;
	struct op_jit_piece piece = { reading->format, reading->offset, files->whole_until,
				      reading->piece.items, size };

	if (op_jit_store_append(dir->images_fd, &reading->image->id, &piece, &dir->ownership, err) <
	    0)
		return -1;
	files->total_copied += size;
	files->is_cut[reading->format] = !size;
	return 0;
}

/* A part of what is new could name code that the rest replaces, so all of it has to fit. */
static int copy_new_bytes(struct reading **reading, const struct op_shelf *shelf,
			  struct op_error *err)
{
	struct op_jit_files *files = (*reading)->image->jit;

	if (take_step(reading, err) < 0)
		return -1;
	if ((*reading)->left > PIECE_SIZE && files->total_copied + (*reading)->left <= MAX_COPIED &&
	    check_room(files, shelf, (*reading)->left / USUAL_COMPRESSION, err) < 0)
		return -1;
	(*reading)->wants_bytes = true;
	while ((*reading)->left) {
		if (take_step(reading, err) < 0)
			return -1;
		if (!(*reading)->left)
			break;
		if (files->total_copied + (*reading)->left > MAX_COPIED)
			return op_fail(err,
				       "its JIT files are over 256 MB, and the rest was not kept");
		if (check_room(files, shelf, (*reading)->piece.count, err) < 0 ||
		    store_piece(*reading, shelf->dir, (*reading)->piece.count, err) < 0)
			return -1;
	}
	return 0;
}

/* Returns whether all of the file has been copied. */
static bool catch_up_with(struct op_live_image *image, enum op_jit_format format,
			  const struct op_shelf *shelf, const struct op_image_user *user)
{
	struct reading *reading = op_new(struct reading);
	struct op_error err;

	*reading = (struct reading){ .root = shelf->root,
				     .image = op_live_image_hold(image),
				     .user = user ? *user : (struct op_image_user){ 0 },
				     .format = format };

	bool is_whole = copy_new_bytes(&reading, shelf, &err) == 0;

	if (is_whole && reading->complaint)
		op_replace_string(&image->problem, reading->complaint);
	if (!is_whole) {
		op_replace_string(&image->problem, err.message);
		image->jit->is_behind |= op_outcome_of_failure(&err) == OP_NOT_KEPT_YET;
	}
	if (!is_whole && reading && image->jit->total_copied && !image->jit->is_cut[format])
		store_piece(reading, shelf->dir, 0, &err);
	if (reading)
		destroy_reading(reading);
	return is_whole;
}

void op_jit_image_catch_up(struct op_live_image *image, const struct op_shelf *shelf,
			   const struct op_image_user *user)
{
	struct op_jit_files *files = image->jit;
	uint64_t now = op_record_clock();
	bool is_whole = true;

	op_replace_string(&image->problem, NULL);
	files->is_behind = false;
	for (enum op_jit_format format = 0; format < OP_JIT_FORMATS; format++)
		is_whole &= catch_up_with(image, format, shelf, user);
	if (!image->problem && !files->total_copied)
		op_replace_string(&image->problem, image->advice);
	if (is_whole)
		files->whole_until = now;
}

bool op_jit_image_is_behind(const struct op_live_image *image)
{
	return image->jit->is_behind;
}
