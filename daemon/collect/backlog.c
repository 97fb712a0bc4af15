#include "daemon/collect/backlog.h"

#include "daemon/collect/record_copy.h"
#include "libutil/vector.h"

/* A record, and then the things that it points to. */
struct op_waiting_record {
	STAILQ_ENTRY(op_waiting_record) link;
	size_t size;
	struct op_record record;
	uint64_t borrowed[];
};

void op_backlog_init(struct op_backlog *backlog)
{
	STAILQ_INIT(&backlog->records);
	backlog->bytes = 0;
}

void op_backlog_deinit(struct op_backlog *backlog)
{
	while (!op_backlog_is_empty(backlog))
		op_backlog_pop(backlog);
}

void op_backlog_push(struct op_backlog *backlog, const struct op_record *record)
{
	size_t size = sizeof(struct op_waiting_record) +
		      op_record_borrowed_words(record) * sizeof(uint64_t);
	struct op_waiting_record *waiting = op_resize(NULL, size, 1);

	waiting->size = size;
	waiting->record = *record;
	op_record_move_borrowed(&waiting->record, waiting->borrowed);
	STAILQ_INSERT_TAIL(&backlog->records, waiting, link);
	backlog->bytes += size;
}

const struct op_record *op_backlog_first(const struct op_backlog *backlog)
{
	return &STAILQ_FIRST(&backlog->records)->record;
}

void op_backlog_pop(struct op_backlog *backlog)
{
	struct op_waiting_record *first = STAILQ_FIRST(&backlog->records);

	STAILQ_REMOVE_HEAD(&backlog->records, link);
	backlog->bytes -= first->size;
	free(first);
}
