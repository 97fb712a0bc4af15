/* An op_source that reads a perf recording from a file or a pipe. */
#ifndef DAEMON_SOURCE_PERF_DATA_FILE_SOURCE_H
#define DAEMON_SOURCE_PERF_DATA_FILE_SOURCE_H

#include <stdatomic.h>

#include "daemon/source/perf_data/beginning.h"
#include "daemon/source/perf_data/queue.h"
#include "daemon/source/perf_data/stream.h"
#include "daemon/source/perf_data/translate.h"
#include "daemon/source/source.h"

struct op_file_source {
	struct op_source source;
	struct op_perf_description description;
	struct op_perf_beginning beginning;
	struct op_event_list events;
	uint64_t first_time;
	_Atomic uint64_t time; /* of the latest record that was handed over */
	bool has_ended;

	/* The rest is private. */
	struct op_perf_stream *stream;
	struct op_perf_queue queue;
	struct op_perf_translator translator;
	bool has_begun;
	bool has_read_all;
	uint64_t late_records;
};

/*
 * Reads up to the first records that have times, and so fills in the public members. It borrows the
 * file and the notices. Call deinit even if it fails.
 */
int op_file_source_init(struct op_file_source *source, FILE *file, struct op_notices *notices,
			struct op_error *err);
void op_file_source_deinit(struct op_file_source *source);

#endif
