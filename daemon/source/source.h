/*
 * A source of records, which is the first stage of the collector. An implementation embeds this
 * struct as its first member. perf/live_source.h is the one that reads the kernel's rings.
 */
#ifndef DAEMON_SOURCE_SOURCE_H
#define DAEMON_SOURCE_SOURCE_H

#include "daemon/source/record.h"
#include "libop/session/format/window.h"

#define OP_NEVER_LOSES UINT64_MAX

struct op_source {
	/*
	 * Calls the handler for each record that is ready, in time order. Returns the time up to
	 * which all records have been handled.
	 */
	uint64_t (*read)(struct op_source *source, op_record_handler *handle, void *context);

	/*
	 * For how long an event has been enabled and has had a counter, up to the time that is
	 * stored in as_of. May be NULL.
	 */
	struct op_event_time (*event_time)(struct op_source *source, size_t event, uint64_t *as_of);

	/*
	 * Only a source of wall time has this. The following reads give a census, a part at a time.
	 * After the last one, nothing more is recorded.
	 */
	void (*begin_census)(struct op_source *source, bool is_last);

	/*
	 * Whether the next read may go on with a census. It is cleared while records are piling up.
	 */
	bool may_continue_census;

	/*
	 * How long the handler may block before records are lost. A source that waits for its
	 * reader, such as a file, has OP_NEVER_LOSES.
	 */
	uint64_t slack_ns;

	/*
	 * A thread that began during an attach may have inherited an event and got its own copy
	 * too. Both copies then take samples.
	 */
	bool may_duplicate;

	/* It watches whole CPUs, so it has samples and task records from outside the target. */
	bool has_outsiders;

	/* The length at which the kernel cuts a sample's chains; 0 if stacks are not recorded. */
	size_t longest_chain;

	/* NULL unless it can add more of their stacks to samples. */
	struct op_capture *capture;

	/* NULL unless it can add script stacks to samples. */
	struct op_script_capture *scripts;
};

#endif
