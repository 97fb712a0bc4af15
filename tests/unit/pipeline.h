/* The collector from the records on, over a /proc made of files in the current directory. */
#ifndef TESTS_UNIT_PIPELINE_H
#define TESTS_UNIT_PIPELINE_H

#include "daemon/collect/pipeline.h"
#include "daemon/common/clock.h"
#include "daemon/store/recorder.h"
#include "tests/unit/unit.h"

#define KERNEL_TEXT 0xffffffff81000000ULL

struct pipeline {
	struct op_source source;
	const struct op_record *next; /* what the source is to give */
	struct op_session_dir *dir;
	struct op_notices notices;
	struct op_recorder *recorder;
	struct op_pipeline *stages;
	struct op_aggregator *aggregator;
	struct op_event event; /* the only one */
	struct op_event_list events;
	struct op_event_time event_time; /* what the kernel would say of it */
	uint64_t time; /* of the next record */
};

/* Scans ./proc, records into ./data, and keeps threads apart. */
struct pipeline *pipeline_start(void);

/* Its windows end only when the test feeds the end of a census. */
struct pipeline *pipeline_start_wall_time(void);

void feed(struct pipeline *pipeline, struct op_record record);
void feed_fork(struct pipeline *pipeline, int32_t parent, int32_t pid, int32_t tid);
void feed_exec(struct pipeline *pipeline, int32_t pid, const char *comm);
void feed_mapping(struct pipeline *pipeline, int32_t pid, uint64_t start, uint64_t end,
		  uint64_t offset, const char *path);
void feed_sample(struct pipeline *pipeline, int32_t pid, int32_t tid, uint64_t address);

void pipeline_end(struct pipeline *pipeline);

/*
 * Ends the pipeline and checks what the session holds, as sorted lines of
 * "TID COMM APPLICATION IMAGE+OFFSET". Returns its ledger.
 */
struct op_ledger pipeline_expect(struct pipeline *pipeline, const char *expected);

/* maps is in the format of /proc/PID/maps. */
void fake_process(int32_t pid, const char *comm, const char *program, const char *maps);

#endif
