/*
 * The ClickHouse settings that go with each request, so that no user's profile can cause a silent
 * loss. A server refuses a request with a setting that it does not know, so it is asked first.
 */
#ifndef PP_SOURCE_FLEET_SETTINGS_H
#define PP_SOURCE_FLEET_SETTINGS_H

#include "libutil/text.h"

/* Every server knows these: no partial answers, and no inserts left in a shard's queue. */
#define OP_FLEET_BASIC_SETTINGS \
	"wait_end_of_query=1&skip_unavailable_shards=0&insert_distributed_sync=1"

/* Appends the SQL that asks which of the other settings the server knows. */
void op_fleet_settings_question(struct op_buffer *sql);

/* Turns the server's reply into the query of a URL, which the caller frees. NULL on failure. */
char *op_fleet_settings_choose(const struct op_buffer *reply, struct op_error *err);

#endif
