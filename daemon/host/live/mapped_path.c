#include "daemon/host/live/mapped_path.h"

#include "daemon/common/mapping.h"
#include "libutil/errand.h"
#include "libutil/file.h"
#include "libutil/units.h"

/* This is short because the caller may be the draining thread. */
#define PATIENCE (20 * OP_MILLISECOND)

struct search {
	struct op_words paths;
	uint64_t inode;
	bool is_found;
};

static void destroy_search(void *job)
{
	struct search *search = job;

	op_words_deinit(&search->paths);
	free(search);
}

static void look_for_file(void *job)
{
	struct search *search = job;
	struct stat status;

	op_each (path, &search->paths)
		search->is_found |= lstat(*path, &status) == 0 &&
				    (!search->inode || status.st_ino == search->inode);
}

static bool exists(const char *root, int32_t tid, const char *path, uint64_t inode)
{
	struct search *search = op_new(struct search);
	struct op_errand errand = { look_for_file, destroy_search, search, path, PATIENCE };
	struct op_error ignored;

	search->inode = inode;
	op_vector_push(&search->paths, op_format("%s/proc/%d/root%s", root, tid, path));
	op_vector_push(&search->paths, op_format("%s%s", root, path));
	if (op_errand_run(&errand, &ignored) < 0)
		return false;

	bool is_found = search->is_found;

	destroy_search(search);
	return is_found;
}

char *op_mapped_path(const char *root, int32_t tid, const char *reported, uint64_t inode)
{
	bool is_marked =
		op_has_suffix(reported, OP_DELETED) &&
		(op_after_prefix(reported, "/memfd:") || !exists(root, tid, reported, inode));

	return op_strndup(reported, strlen(reported) - (is_marked ? strlen(OP_DELETED) : 0));
}
