/* The numbers that perf adds to the kernel's, from its perf.data-file-format.txt. */
#ifndef DAEMON_SOURCE_PERF_DATA_FORMAT_H
#define DAEMON_SOURCE_PERF_DATA_FORMAT_H

#include <linux/perf_event.h>
#include <stdint.h>

enum op_perf_record_type {
	OP_PERF_DEFERRED_CHAIN = 22,
	OP_PERF_FIRST_OWN_TYPE = 64,
	OP_PERF_ATTRIBUTE = 64,
	OP_PERF_TRACING_DATA = 66,
	OP_PERF_BUILD_ID = 67,
	OP_PERF_FINISHED_ROUND = 68,
	OP_PERF_HARDWARE_TRACE = 71,
	OP_PERF_EVENT_UPDATE = 78,
	OP_PERF_FEATURE = 80,
	OP_PERF_COMPRESSED = 81,
	OP_PERF_COMPRESSED_AND_PADDED = 83,
};

enum op_perf_feature {
	OP_PERF_HEADER_BUILD_IDS = 2,
	OP_PERF_HEADER_HOST = 3,
	OP_PERF_HEADER_KERNEL_RELEASE = 4,
	OP_PERF_HEADER_PERF_VERSION = 5,
	OP_PERF_HEADER_ARCHITECTURE = 6,
	OP_PERF_HEADER_CPU_COUNTS = 7,
	OP_PERF_HEADER_CPU_NAME = 8,
	OP_PERF_HEADER_COMMAND_LINE = 11,
	OP_PERF_HEADER_EVENT_NAMES = 12,
	OP_PERF_HEADER_SAMPLE_TIMES = 21,
	OP_PERF_HEADER_DIRECTORY = 24,
	OP_PERF_HEADER_CLOCK = 29,
	OP_PERF_FEATURES = 256,
};

/* These are bits of a record's misc. Their meaning depends on its type. */
enum { OP_PERF_HAS_ID_SIZE = 1 << 15, OP_PERF_FILTERED_BY_BPF = 1 << 15 };

struct op_perf_section {
	uint64_t offset;
	uint64_t size;
};

/* A pipe has only the first two members. */
struct op_perf_file_header {
	char magic[8];
	uint64_t size;
	uint64_t attribute_size;
	struct op_perf_section attributes;
	struct op_perf_section data;
	struct op_perf_section event_types;
	uint64_t features[OP_PERF_FEATURES / 64];
};

#endif
