#include "libop/session/read/jit_moments.h"

#include "libop/store/image_store.h"
#include "libop/store/jit_store.h"
#include "libutil/file.h"
#include "libutil/units.h"

/* A larger JIT file is not read. Its moments then stay apart, which costs disk but no memory. */
#define LARGEST_READ (4 * OP_MIB)

static int compare_changes(const void *left, const void *right)
{
	return OP_COMPARE(((const struct op_jit_change *)left)->time,
			  ((const struct op_jit_change *)right)->time);
}

static void read_history(int images_fd, struct op_jit_history *history)
{
	auto_close int fd = op_image_store_open(images_fd, &history->key, OP_KEPT_JIT);
	op_auto(op_jit_code_deinit) struct op_jit_code code = { 0 };
	struct op_error ignored;
	struct stat status;

	history->is_read = true;
	if (fd < 0) {
		history->is_known = errno == ENOENT;
		return;
	}
	history->is_known = fstat(fd, &status) == 0 && (uint64_t)status.st_size <= LARGEST_READ &&
			    op_jit_store_load(images_fd, &history->key, &code, &ignored) == 0 &&
			    !code.is_cut;
	op_each (load, &code.loads)
		op_vector_add(&history->changes)->time = load->time;
	op_vector_sort(&history->changes, compare_changes);
}

void op_jit_moments_begin(struct op_jit_moments *moments, uint64_t window_start)
{
	moments->window_start = window_start;
	op_table_clear(&moments->epochs);
}

static struct op_jit_epoch_key epoch_at(const struct op_jit_moments *moments,
					const struct op_jit_history *history, uint64_t start)
{
	return (struct op_jit_epoch_key){
		(uint64_t)(history - moments->histories.items),
		op_vector_count_up_to(&history->changes, time, start),
		op_vector_count_up_to(&history->changes, time, start + OP_MILLISECOND),
	};
}

uint32_t op_jit_moments_find(struct op_jit_moments *moments, const struct op_image_id *image,
			     uint64_t time)
{
	struct op_jit_history *history = op_table_get(&moments->histories, image);
	uint64_t whole = (time - OP_MIN(time, moments->window_start)) / OP_MILLISECOND;
	uint32_t moment = (uint32_t)OP_MIN(whole + 1, (uint64_t)OP_LAST_MOMENT - 1);

	if (!history->is_read)
		read_history(moments->images_fd, history);
	if (!history->is_known)
		return moment;

	struct op_jit_epoch_key wanted = epoch_at(moments, history, time);
	struct op_jit_epoch_key found =
		epoch_at(moments, history, moments->window_start + whole * OP_MILLISECOND);
	struct op_jit_epoch *epoch = op_table_get(&moments->epochs, &wanted);

	/* The merged window's millisecond may start before a change that the sample followed. */
	if (!epoch->moment)
		epoch->moment = moment + (found.changes_by_start != wanted.changes_by_start);
	return epoch->moment;
}

void op_jit_moments_deinit(struct op_jit_moments *moments)
{
	op_each (history, &moments->histories)
		op_vector_deinit(&history->changes);
	op_table_deinit(&moments->histories);
	op_table_deinit(&moments->epochs);
}
