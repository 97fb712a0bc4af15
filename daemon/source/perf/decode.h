/* Decodes perf's wire format into records. No later folder knows that format. */
#ifndef DAEMON_SOURCE_PERF_DECODE_H
#define DAEMON_SOURCE_PERF_DECODE_H

#include <linux/perf_event.h>

#include "daemon/source/record.h"
#include "libop/event/event.h"
#include "libutil/cursor.h"
#include "libutil/table.h"

/* In place of the index of one of the run's events: an event that BPF programs write to. */
enum { OP_BPF_OUTPUT = OP_MAX_EVENTS };

/*
 * Completes a record from what a BPF program has sent. The record is a sample so far, with the
 * registers and the stack of the current thread. False drops it.
 */
typedef bool op_message_decoder(void *context, struct op_cursor message, struct op_record *record);

/* An event is opened once for each CPU or thread. This maps such a copy to the run's event. */
struct op_opened_copy {
	uint64_t key; /* the kernel's id for it */
	uint32_t event;
};

/* What the events were opened with, as far as it shapes their records. */
struct op_record_layout {
	bool has_cgroup;
	bool has_build_ids;
	bool has_chain;
	bool has_branches;
	const struct op_unwind_arch *arch; /* NULL unless samples have registers and stack bytes */
	size_t event_count;
	struct {
		uint64_t period; /* 0 where each sample carries its own */
		bool is_precise;
	} events[OP_MAX_EVENTS];
	OP_TABLE(struct op_opened_copy) copies;
	op_message_decoder *decode_message; /* NULL unless there are OP_BPF_OUTPUT events */
	void *decoder_context;
};

/* PERF_FORMAT_LOST is an enum constant, and missing from headers before Linux 6.0. */
#define OP_FORMAT_LOST (1U << 4)

/* All events ask for these, so the time is in the same place whatever else a record has. */
#define OP_COMMON_SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum {
	OP_SAMPLE_TIME_OFFSET = 32, /* after the header, id, ip, pid and tid */
	OP_TRAILER_TIME_OFFSET = 16, /* from the end of any other record */
};

/* LBR has up to 32 entries, and BRBE up to 64. */
enum { OP_MOST_BRANCHES = 64 };

/* A record, with room for the parts of it that cannot point into the kernel's bytes. */
struct op_decoded {
	struct op_record record;
	struct op_user_registers registers;
	struct op_branch branches[OP_MOST_BRANCHES];
};

/*
 * bytes must be aligned to 8. The record's cpu is left alone. False for a record that is malformed
 * or of no use to us.
 */
bool op_decode_record(const struct op_record_layout *layout, const void *bytes, size_t size,
		      struct op_decoded *decoded);

/* These parts serve perf's own recordings too. The last takes a body without its trailer. */
enum op_cpu_mode op_decode_mode(unsigned misc);
void op_decode_chains(struct op_cursor *body, struct op_sample *sample);
void op_decode_branches(struct op_cursor *body, uint64_t branch_sample_type,
			struct op_decoded *decoded);
void op_decode_stack_copy(struct op_cursor *body, struct op_sample *sample);
bool op_decode_other(const struct op_record_layout *layout, const struct perf_event_header *header,
		     struct op_cursor *body, struct op_record *record);

#endif
