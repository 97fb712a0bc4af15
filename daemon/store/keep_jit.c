#include "daemon/store/keep_jit.h"

#include "libutil/errand.h"
#include "libutil/file.h"
#include "libutil/units.h"

#define MAX_COPIED (256 * OP_MIB)
#define ASK_FOR_ROOM_AFTER OP_MINUTE

enum { PIECE_SIZE = 1024 * 1024, USUAL_COMPRESSION = 4 };

/* The job of the errands that read one of the files. */
struct reading {
	const struct op_host *host;
	struct op_live_image *image;
	struct op_image_user user; /* all zeros if the caller gave none */
	enum op_jit_format format;

	char *complaint;
	struct op_jit_tail tail;
};

static void destroy_reading(void *job)
{
	struct reading *reading = job;

	op_live_image_release(reading->image);
	op_buffer_deinit(&reading->tail.piece);
	free(reading->complaint);
	free(reading);
}

/* Returns whether there is a jitdump, be it the mapped one or one that was found earlier. */
static bool find_mapped_dump(const struct reading *reading)
{
	struct op_live_image *image = reading->image;
	struct op_live_image *dump = image->jit.dump;
	struct op_error ignored;

	if (dump && !op_jit_files_has(image->jit.files, OP_JIT_DUMP)) {
		auto_close int fd =
			op_live_image_open(dump, reading->host, &image->jit.dump_user, &ignored);

		if (fd >= 0)
			op_jit_files_adopt(image->jit.files, OP_JIT_DUMP, fd);
		op_live_image_drop_file(dump);
	}
	return op_jit_files_has(image->jit.files, OP_JIT_DUMP);
}

static void find_and_measure(void *job)
{
	struct reading *reading = job;
	struct op_jit_files *files = reading->image->jit.files;

	if (reading->user.pid)
		op_jit_files_prepare(files, reading->host, &reading->user);

	bool is_found = reading->format == OP_JIT_DUMP && find_mapped_dump(reading);

	/* After the last look at a process that has ended, its pid may be another's. */
	if (!is_found && (reading->user.pid || !reading->image->jit.has_ended))
		reading->complaint = op_jit_files_look_in_tmp(files, reading->format);
	op_jit_files_read_tail(files, reading->format, 0, &reading->tail);
}

static void read_next_piece(void *job)
{
	struct reading *reading = job;

	op_jit_files_read_tail(reading->image->jit.files, reading->format, PIECE_SIZE,
			       &reading->tail);
}

/* If the errand gets stuck, it keeps the reading, and the pointer becomes NULL. */
static int run_errand(struct reading **reading, void (*run)(void *job), struct op_error *err)
{
	struct op_errand errand = { .run = run,
				    .destroy = destroy_reading,
				    .job = *reading,
				    .path = (*reading)->image->path };

	if (op_errand_run(&errand, err) == 0)
		return 0;
	*reading = NULL;
	return op_fail_within(err, "its JIT files cannot be read");
}

static int check_room(struct op_jit_copy *copy, const struct op_keep_env *env, uint64_t size,
		      struct op_error *err)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (now >= copy->ask_for_room_at && env->make_room(env->context, size))
		return 0;
	if (now >= copy->ask_for_room_at)
		copy->ask_for_room_at = now + ASK_FOR_ROOM_AFTER;
	op_notify(env->notices, OP_NOTE,
		  "the perf map or jitdump of a process does not fit within --max-size, so its JIT "
		  "code gets no names; raise it");
	return op_fail(err, "its JIT files do not fit within --max-size; raise that");
}

/* A piece of size 0 tells the store that the rest of the file is missing. */
static int store_piece(struct op_jit_copy *copy, const struct reading *reading,
		       const struct op_session_dir *dir, size_t size, struct op_error *err)
{
	struct op_jit_piece piece = { reading->format, reading->tail.offset, copy->whole_until,
				      reading->tail.piece.items, size };

	if (op_jit_store_append(dir->images_fd, &copy->image->stored.id, &piece, &dir->ownership,
				err) < 0)
		return -1;
	copy->total_copied += size;
	copy->is_cut[reading->format] = !size;
	return 0;
}

/* Copies all the new bytes or none, since later lines of a map can replace earlier names. */
static int copy_new_bytes(struct op_jit_copy *copy, struct reading **reading,
			  const struct op_keep_env *env, struct op_error *err)
{
	if (run_errand(reading, find_and_measure, err) < 0)
		return -1;

	const struct op_jit_tail *tail = &(*reading)->tail;

	if (tail->size > PIECE_SIZE && copy->total_copied + tail->size <= MAX_COPIED &&
	    check_room(copy, env, tail->size / USUAL_COMPRESSION, err) < 0)
		return -1;
	while (tail->size) {
		if (run_errand(reading, read_next_piece, err) < 0)
			return -1;
		if (!tail->size)
			break;
		if (copy->total_copied + tail->size > MAX_COPIED)
			return op_fail(err,
				       "its JIT files are over 256 MB, and the rest was not kept");
		if (check_room(copy, env, tail->piece.count, err) < 0 ||
		    store_piece(copy, *reading, env->dir, tail->piece.count, err) < 0)
			return -1;
	}
	return 0;
}

/* Returns whether all of the file has been copied. */
static bool catch_up_with(struct op_jit_copy *copy, enum op_jit_format format,
			  const struct op_keep_env *env, const struct op_image_user *user)
{
	struct reading *reading = op_new(struct reading);
	char **problem = &copy->image->stored.problem;
	struct op_error err;

	*reading = (struct reading){ .host = env->host,
				     .image = op_live_image_hold(copy->image),
				     .user = user ? *user : (struct op_image_user){ 0 },
				     .format = format };

	bool is_whole = copy_new_bytes(copy, &reading, env, &err) == 0;

	if (is_whole && reading->complaint)
		op_replace_string(problem, reading->complaint);
	if (!is_whole) {
		op_replace_string(problem, err.message);
		copy->is_behind |= op_outcome_of_failure(&err) == OP_NOT_KEPT_YET;
	}
	if (!is_whole && reading && copy->total_copied && !copy->is_cut[format])
		store_piece(copy, reading, env->dir, 0, &err);
	if (reading)
		destroy_reading(reading);
	return is_whole;
}

void op_jit_copy_catch_up(struct op_jit_copy *copy, const struct op_keep_env *env,
			  const struct op_image_user *user)
{
	struct op_live_image *image = copy->image;
	uint64_t now = env->host->now(env->host);
	bool is_whole = true;

	op_replace_string(&image->stored.problem, NULL);
	copy->is_behind = false;
	for (enum op_jit_format format = 0; format < OP_JIT_FORMATS; format++)
		is_whole &= catch_up_with(copy, format, env, user);
	if (!image->stored.problem && !copy->total_copied)
		op_replace_string(&image->stored.problem, image->jit.advice);
	if (is_whole)
		copy->whole_until = now;
}
