/* The metadata of a perf recording: its machine, its events and its build-ids. */
#ifndef DAEMON_SOURCE_PERF_DATA_DESCRIPTION_H
#define DAEMON_SOURCE_PERF_DATA_DESCRIPTION_H

#include "daemon/source/perf_data/format.h"
#include "libop/image/image.h"
#include "libutil/cursor.h"
#include "libutil/table.h"

enum { OP_MOST_PERF_ATTRIBUTES = 4096, OP_NOT_IMPORTED = -1 };

struct op_perf_attribute {
	struct perf_event_attr attr;
	char *name; /* or NULL */
	int event; /* its index in the run's events, or OP_NOT_IMPORTED */
};

/* An event is opened once for each CPU or thread, and each copy has an id. */
struct op_perf_counter {
	uint64_t key;
	size_t attribute;
	uint64_t value; /* as last read by a sample of its group's leader */
};

struct op_perf_build_id {
	struct op_digest key; /* of the path */
	struct op_image_id id;
};

/* All zeros is an empty one. Its strings are NULL, and its numbers 0, where they are not known. */
struct op_perf_description {
	OP_VECTOR(struct op_perf_attribute) attributes;
	OP_TABLE(struct op_perf_counter) counters;
	OP_TABLE(struct op_perf_build_id) build_ids;

	char *host;
	char *kernel_release;
	char *perf_version;
	char *architecture;
	char *cpu_name;
	char *command_line;
	uint32_t cpu_count;

	/*
	 * The first two are on the records' clock. The third is reference_time as time since the
	 * epoch.
	 */
	uint64_t last_sample_time;
	uint64_t reference_time;
	uint64_t reference_wall_ns;
};

void op_perf_description_deinit(struct op_perf_description *description);

/* These read one part of a file's header, or one record of a pipe. They skip what is malformed. */
void op_perf_add_attribute(struct op_perf_description *description, struct op_cursor attribute,
			   struct op_cursor ids);
void op_perf_add_feature(struct op_perf_description *description, uint64_t feature,
			 struct op_cursor body);
void op_perf_add_record(struct op_perf_description *description,
			const struct perf_event_header *record);

/* Its kind is OP_ID_NONE if the recording has none for that path. */
struct op_image_id op_perf_build_id_of(const struct op_perf_description *description,
				       const char *path);

static inline struct op_cursor op_perf_body(const struct perf_event_header *record)
{
	return op_cursor_over(record + 1, record->size - sizeof(*record));
}

#endif
