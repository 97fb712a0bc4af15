/* The kernel's records, decoded. Nothing after this point knows about rings. */
#ifndef DAEMON_SOURCE_RECORD_H
#define DAEMON_SOURCE_RECORD_H

#include <linux/perf_event.h>

#include "libop/event/event.h"
#include "libop/image/image.h"
#include "libutil/cursor.h"
#include "libutil/table.h"

enum op_record_kind {
	OP_RECORD_SAMPLE,
	OP_RECORD_MAPPING,
	OP_RECORD_FORK,
	OP_RECORD_EXEC,
	OP_RECORD_RENAME,
	OP_RECORD_EXIT,
	OP_RECORD_CGROUP,
	OP_RECORD_KERNEL_FUNCTION, /* a mapping, whose path is its name, or NULL if it has gone */
	OP_RECORD_UNLISTED_FUNCTIONS, /* there may be some of those that no record tells of */
	OP_RECORD_MODULES, /* some may have come or gone */
	OP_RECORD_THROTTLE,
	OP_RECORD_UNTHROTTLE,
	OP_RECORD_LOST_SAMPLES,
	OP_RECORD_LOST_TASK_RECORDS,
	OP_RECORD_DISCARDED_SAMPLES, /* by the PMU's driver, so no count of a ring's has them */
	OP_RECORD_GAP, /* from here on, task records may be missing */
};

enum op_cpu_mode { OP_MODE_USER, OP_MODE_KERNEL, OP_MODE_GUEST, OP_MODE_OTHER };

struct op_sample {
	uint64_t address;
	uint64_t period;
	uint64_t cgroup; /* an id; 0 if the kernel gives none */
	uint64_t source; /* which of the opened events took it */
	enum op_cpu_mode mode;

	/* With stacks. These point into the ring. */
	struct op_cursor chain; /* the kernel's, with its context markers */
	const void *registers; /* the user's; NULL if there are none */
	const void *stack;
	size_t stack_size;
	bool is_32_bit;
	bool is_urgent; /* its ring is nearly full */
};

struct op_mapping_record {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	const char *path;

	/* The kernel gives the build-id or the rest, never both. */
	struct op_image_id build_id;
	uint64_t device;
	uint64_t inode;
	uint64_t generation;
};

/* Its strings last until the next record is read. */
struct op_record {
	enum op_record_kind kind;
	uint64_t time;
	int cpu;
	int32_t pid;
	int32_t tid;
	uint32_t event; /* of a sample or a throttle: an index into the events */
	union {
		struct op_sample sample;
		struct op_mapping_record mapping;
		struct {
			int32_t pid;
			int32_t tid;
		} parent;
		const char *comm;
		struct {
			uint64_t id;
			const char *path;
		} cgroup;
		uint64_t lost;
	};
};

struct op_event_source {
	uint64_t key; /* the kernel's id */
	uint32_t event;
};

/* What the events were opened with, as far as it shapes their records. */
struct op_record_layout {
	bool has_cgroup;
	bool has_build_ids;
	bool has_chain;
	size_t register_count; /* 0 if there is no copy of the stack */
	size_t event_count;
	uint64_t periods[OP_MAX_EVENTS]; /* 0 where each sample carries its own */
	OP_TABLE(struct op_event_source) sources;
};

/* All events ask for these, so the time is in the same place whatever else a record has. */
#define OP_COMMON_SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum {
	OP_SAMPLE_TIME_OFFSET = 32, /* header, id, ip, pid and tid */
	OP_TRAILER_TIME_OFFSET = 16, /* from the end of any other record */
};

/* Leaves cpu alone. False for a record that is of no use to us or makes no sense. */
bool op_record_parse(const struct op_record_layout *layout, const void *bytes, size_t size,
		     struct op_record *record);

/* Now, on the clock of the records. */
uint64_t op_record_clock(void);

/* A record's time as nanoseconds since the epoch. */
uint64_t op_record_wall_time(uint64_t time);

#endif
