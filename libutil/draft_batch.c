#include "libutil/draft_batch.h"

#include "libutil/file.h"

int op_draft_batch_add(struct op_draft_batch *batch, struct op_draft *draft, const char *name)
{
	if (!batch)
		return op_draft_commit(draft, name);

	auto_free char *draft_name = op_format("%s" OP_DRAFT_SUFFIX, name);

	if (op_draft_rename(draft, draft_name) < 0)
		return -1;
	batch->dir_fd = draft->dir_fd;
	op_string_pool_add(&batch->names, name);
	return 0;
}

bool op_draft_batch_has(const struct op_draft_batch *batch, const char *name)
{
	return op_string_pool_has(&batch->names, name);
}

static int sync_file(int dir_fd, const char *name)
{
	auto_close int fd = op_open_regular(dir_fd, name, O_NOFOLLOW, NULL);

	return fd < 0 ? -1 : fdatasync(fd);
}

void op_draft_batch_commit(struct op_draft_batch *batch)
{
	int dir_fd = batch->dir_fd;
	bool is_synced = op_sync_together(dir_fd, batch->names.table.count);

	op_each (name, &batch->names.table) {
		auto_free char *draft_name = op_format("%s" OP_DRAFT_SUFFIX, name->text);

		if ((!is_synced && sync_file(dir_fd, draft_name) < 0) ||
		    renameat(dir_fd, draft_name, dir_fd, name->text) < 0) {
			batch->failure = errno;
			unlinkat(dir_fd, draft_name, 0);
		}
	}
	op_string_pool_deinit(&batch->names);
}
