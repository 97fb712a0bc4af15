/* Reads the fields of a record for any perf_event_attr, not just those that we open. */
#ifndef DAEMON_SOURCE_PERF_DATA_FIELDS_H
#define DAEMON_SOURCE_PERF_DATA_FIELDS_H

#include "daemon/source/perf/decode.h"
#include "daemon/source/perf_data/description.h"

/* Returns NULL if the record has the id of no known event. */
const struct op_perf_attribute *op_perf_attribute_of(const struct op_perf_description *description,
						     const struct perf_event_header *record);

/* Returns 0 if the record has no time, as with those that perf synthesizes from /proc. */
uint64_t op_perf_time_of(const struct perf_event_attr *attr,
			 const struct perf_event_header *record);

struct op_perf_sample {
	struct op_decoded decoded;

	/*
	 * With PERF_SAMPLE_READ: counter_count entries of entry_size bytes, each a value and an id.
	 */
	const uint8_t *counters;
	uint64_t counter_count;
	size_t entry_size;
	size_t id_offset;
};

/* arch may be NULL. The record's event is left alone. False if the sample is malformed. */
bool op_perf_read_sample(const struct perf_event_attr *attr, const struct op_unwind_arch *arch,
			 const struct perf_event_header *record, struct op_perf_sample *sample);

/*
 * Reads the task, time and CPU from the sample_id that ends a non-sample record. Returns the rest.
 */
struct op_cursor op_perf_read_trailer(const struct perf_event_attr *attr,
				      const struct perf_event_header *header,
				      struct op_record *record);

#endif
