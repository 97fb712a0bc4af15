#include "daemon/store/rotation.h"

#include "libutil/memory.h"

/* The oldest session is kept under this name, so that the rotation can be undone. */
#define OUTGOING_SESSION ".old"

/* Renames previous to .old, current to previous, and .new to current. "back" undoes that. */
static int shift_sessions(const struct op_session_dir *dir, bool back, struct op_error *err)
{
	static const char *const names[] = { OUTGOING_SESSION, OP_PREVIOUS_SESSION,
					     OP_CURRENT_SESSION, OP_UNPUBLISHED_SESSION };
	const size_t last = OP_COUNT_OF(names) - 1;

	for (size_t step = 0; step < last; step++) {
		const char *to = names[back ? last - step : step];
		const char *from = names[back ? last - step - 1 : step + 1];

		if (op_session_exists(dir, from) && op_session_rename(dir, from, to, err) < 0)
			return -1;
	}
	return 0;
}

struct op_rotation op_plan_rotation(const struct op_session_dir *dir)
{
	return (struct op_rotation){ .dir = dir,
				     .has_new = op_session_exists(dir, OP_UNPUBLISHED_SESSION),
				     .has_current = op_session_exists(dir, OP_CURRENT_SESSION) };
}

int op_rotate_sessions(const struct op_rotation *rotation, struct op_error *err)
{
	if (!rotation->has_new)
		return 0;
	if (rotation->has_current)
		return shift_sessions(rotation->dir, false, err);
	return op_session_rename(rotation->dir, OP_UNPUBLISHED_SESSION, OP_CURRENT_SESSION, err);
}

void op_undo_rotation(const struct op_rotation *rotation)
{
	struct op_error ignored;

	if (!rotation->has_new)
		return;
	if (rotation->has_current)
		shift_sessions(rotation->dir, true, &ignored);
	else
		op_session_remove(rotation->dir, OP_CURRENT_SESSION, &ignored);
}

int op_remove_temporary_sessions(const struct op_session_dir *dir, struct op_error *err)
{
	if (op_session_remove(dir, OP_UNPUBLISHED_SESSION, err) < 0)
		return -1;
	return op_session_remove(dir, OUTGOING_SESSION, err);
}
