/*
 * Atomic writes of many files that share the wait for the disk. Until the batch is committed, each
 * file lies in its directory with OP_DRAFT_SUFFIX after its name.
 */
#ifndef LIBUTIL_DRAFT_BATCH_H
#define LIBUTIL_DRAFT_BATCH_H

#include "libutil/private_file.h"
#include "libutil/string_pool.h"

#define OP_DRAFT_SUFFIX ".draft"

/* All zeros is an empty batch. Its drafts must all be in one directory. */
struct op_draft_batch {
	int dir_fd;
	struct op_string_pool names;
	int failure; /* the errno of the last commit that failed; the owner clears it */
};

/* Takes the place of op_draft_commit. Without a batch, it is the same as that. */
int op_draft_batch_add(struct op_draft_batch *batch, struct op_draft *draft, const char *name);

bool op_draft_batch_has(const struct op_draft_batch *batch, const char *name);

/* Syncs the drafts and renames them into place. Any that it fails on is removed. */
void op_draft_batch_commit(struct op_draft_batch *batch);

#endif
