#include "daemon/machine/tasks/lineage.h"

#include <stdio.h>

/* A program that forks and exits in a loop would otherwise grow a chain without end. */
enum { MOST_ANCESTORS = 64 };

struct op_lineage *op_lineage_create(int32_t pid, uint64_t start_time, struct op_lineage *parent,
				     const char *name)
{
	struct op_lineage *lineage = op_new(struct op_lineage);

	*lineage = (struct op_lineage){ .references = 1, .pid = pid, .start_time = start_time };
	snprintf(lineage->name, sizeof(lineage->name), "%s", name);
	op_lineage_adopt(lineage, parent);
	return lineage;
}

struct op_lineage *op_lineage_hold(struct op_lineage *lineage)
{
	if (lineage)
		lineage->references++;
	return lineage;
}

void op_lineage_release(struct op_lineage *lineage)
{
	while (lineage && --lineage->references == 0) {
		struct op_lineage *parent = lineage->parent;

		free(lineage->unread_program);
		op_words_deinit(&lineage->arguments);
		free(lineage);
		lineage = parent;
	}
}

void op_lineage_adopt(struct op_lineage *lineage, struct op_lineage *parent)
{
	size_t ancestors = 0;

	if (lineage->parent || !parent)
		return;
	for (const struct op_lineage *at = parent; at; at = at->parent, ancestors++) {
		if (at == lineage)
			return;
	}
	lineage->parent = op_lineage_hold(ancestors < MOST_ANCESTORS ? parent : parent->parent);
	lineage->window_serial = 0;
}

struct op_lineage *op_lineage_exec(struct op_lineage *before, uint64_t time, const char *name)
{
	/* From now on /proc shows the arguments of the new program. */
	free(op_take(&before->unread_program));
	if (!before->is_fork)
		return op_lineage_create(before->pid, time, before, name);
	before->is_fork = false;
	before->window_serial = 0;
	op_words_deinit(&before->arguments);
	snprintf(before->name, sizeof(before->name), "%s", name);
	return op_lineage_hold(before);
}

bool op_lineage_read_arguments(struct op_lineage *lineage, const struct op_host *host)
{
	if (!lineage->unread_program)
		return false;

	bool is_there = host->read_arguments(host, lineage->pid, lineage->unread_program,
					     &lineage->arguments);

	/* A process has no arguments yet in the middle of its exec. */
	if (is_there && !lineage->arguments.count)
		return false;
	free(op_take(&lineage->unread_program));
	lineage->window_serial = 0;
	return is_there;
}
