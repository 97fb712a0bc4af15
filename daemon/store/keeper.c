#include "daemon/store/keeper.h"

#include "daemon/store/keep_kernel.h"
#include "libutil/log.h"
#include "libutil/text.h"
#include "libutil/units.h"

#define LONGEST_RETRY_DELAY OP_MINUTE

enum { MAX_RETRIES = 4096 };

/* If the list is full, the next window with a sample in the image asks again. */
static void retry_later(struct op_keeper *keeper, struct op_live_image *image,
			const struct op_image_user *user)
{
	if (keeper->retries.count >= MAX_RETRIES)
		image->keep_state = OP_KEEP_WANTED;
	else
		op_vector_push(
			&keeper->retries,
			((struct op_retry){ .image = op_live_image_hold(image), .user = *user }));
}

/* If that fails, any of the images may lack its files, so all of them are tried again. */
static void commit(struct op_keeper *keeper)
{
	op_draft_batch_commit(&keeper->drafts);

	int failure = keeper->drafts.failure;
	struct op_error err;

	if (failure) {
		op_error_set(&err, failure, "cannot write its symbols");
		op_table_clear(&keeper->kept_files.table);
	}
	op_each (kept, &keeper->uncommitted) {
		if (failure) {
			op_replace_string(&kept->image->stored.problem, err.message);
			retry_later(keeper, kept->image, &kept->user);
		}
		op_live_image_release(kept->image);
	}
	keeper->uncommitted.count = 0;
	keeper->drafts.failure = 0;
}

void op_keeper_deinit(struct op_keeper *keeper)
{
	commit(keeper);
	op_vector_deinit(&keeper->uncommitted);
	op_table_deinit(&keeper->kept_files.table);
	op_each (retry, &keeper->retries)
		op_live_image_release(retry->image);
	op_vector_deinit(&keeper->retries);
	op_each (copy, &keeper->jit_copies)
		op_live_image_release(copy->image);
	op_vector_deinit(&keeper->jit_copies);
	op_module_symbols_deinit(&keeper->kallsyms.symbols);
}

typedef enum op_keep_outcome keep_function(struct op_keeper *keeper, struct op_live_image *image,
					   const struct op_image_user *user, struct op_error *err);

static enum op_keep_outcome keep_file(struct op_keeper *keeper, struct op_live_image *image,
				      const struct op_image_user *user, struct op_error *err)
{
	return op_keep_file(&keeper->env, &keeper->kept_files, image, user, err);
}

static enum op_keep_outcome keep_kernel(struct op_keeper *keeper, struct op_live_image *image,
					const struct op_image_user *user, struct op_error *err)
{
	(void)user;
	return op_keep_kernel_symbols(&keeper->env, image, err);
}

static enum op_keep_outcome keep_module(struct op_keeper *keeper, struct op_live_image *image,
					const struct op_image_user *user, struct op_error *err)
{
	(void)user;
	return op_keep_module(&keeper->env, &keeper->kallsyms, image, err);
}

static struct op_jit_copy *jit_copy_of(struct op_keeper *keeper, struct op_live_image *image)
{
	op_each (copy, &keeper->jit_copies) {
		if (copy->image == image)
			return copy;
	}

	struct op_jit_copy *copy = op_vector_add(&keeper->jit_copies);

	copy->image = op_live_image_hold(image);
	return copy;
}

static enum op_keep_outcome keep_jit_code(struct op_keeper *keeper, struct op_live_image *image,
					  const struct op_image_user *user, struct op_error *err)
{
	(void)err;
	op_jit_copy_catch_up(jit_copy_of(keeper, image), &keeper->env, user);
	return OP_FOLLOWED;
}

/* Images of the other kinds have no symbols, and are never OP_KEEP_WANTED. */
static keep_function *const keep_by_kind[OP_IMAGE_KINDS] = {
	[OP_IMAGE_FILE] = keep_file,	      [OP_IMAGE_VDSO] = keep_file,
	[OP_IMAGE_KERNEL] = keep_kernel,      [OP_IMAGE_MODULE] = keep_module,
	[OP_IMAGE_ANONYMOUS] = keep_jit_code,
};

/* Returns whether to try again later. */
static bool keep_once(struct op_keeper *keeper, struct op_live_image *image,
		      const struct op_image_user *user)
{
	struct op_error err;
	enum op_keep_outcome outcome = keep_by_kind[image->kind](keeper, image, user, &err);

	if (outcome == OP_FOLLOWED) {
		image->keep_state = OP_KEEP_DONE;
		return false;
	}

	bool has_names = outcome == OP_KEPT || outcome == OP_KEPT_WITHOUT_COPY;
	bool is_retried = outcome == OP_NOT_KEPT_YET || outcome == OP_KEPT_WITHOUT_COPY;

	if (!has_names)
		op_debug("no symbols kept for %s: %s", image->path, err.message);
	op_replace_string(&image->stored.problem, has_names ? NULL : err.message);
	if (is_retried)
		return true;
	if (has_names && keep_by_kind[image->kind] == keep_file)
		op_vector_push(
			&keeper->uncommitted,
			((struct op_retry){ .image = op_live_image_hold(image), .user = *user }));
	image->keep_state = outcome == OP_NOT_FOUND_YET ? OP_KEEP_WANTED : OP_KEEP_DONE;
	op_live_image_drop_file(image);
	return false;
}

void op_keeper_keep(struct op_keeper *keeper, struct op_live_image *image,
		    const struct op_image_user *user)
{
	op_live_image_pin(image);
	if (keep_once(keeper, image, user))
		retry_later(keeper, image, user);
}

void op_keeper_retry(struct op_keeper *keeper, bool is_urgent)
{
	size_t kept = 0;

	op_each (retry, &keeper->retries) {
		uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
		bool is_due = is_urgent || now >= retry->due_at;

		if (is_due && !keep_once(keeper, retry->image, &retry->user)) {
			op_live_image_release(retry->image);
			continue;
		}
		if (is_due) {
			retry->delay_ns =
				OP_MIN(2 * retry->delay_ns + OP_SECOND, LONGEST_RETRY_DELAY);
			retry->due_at = now + retry->delay_ns;
		}
		keeper->retries.items[kept++] = *retry;
	}
	keeper->retries.count = kept;
	commit(keeper);
}

void op_keeper_catch_up(struct op_keeper *keeper)
{
	size_t kept = 0;

	commit(keeper);
	op_each (copy, &keeper->jit_copies) {
		if (!copy->image->jit.has_ended || copy->is_behind)
			op_jit_copy_catch_up(copy, &keeper->env, NULL);
		if (copy->image->references == 1 && !copy->is_behind)
			op_live_image_release(copy->image);
		else
			keeper->jit_copies.items[kept++] = *copy;
	}
	keeper->jit_copies.count = kept;
}
