/* Reads a perf recording's header, and then its records in the order in which they are stored. */
#ifndef DAEMON_SOURCE_PERF_DATA_STREAM_H
#define DAEMON_SOURCE_PERF_DATA_STREAM_H

#include <stdio.h>

#include "daemon/common/notices.h"
#include "daemon/source/perf_data/description.h"

struct op_perf_stream;

/* It borrows all three. A file that is in perf's pipe format need not be seekable. */
struct op_perf_stream *op_perf_stream_open(FILE *file, struct op_perf_description *description,
					   struct op_notices *notices, struct op_error *err);
void op_perf_stream_close(struct op_perf_stream *stream);

/*
 * Returns a record that the caller frees, or NULL at the end. Compressed records are unpacked. If
 * the file is cut or damaged it ends there, with a notice.
 */
struct perf_event_header *op_perf_stream_next(struct op_perf_stream *stream);

#endif
