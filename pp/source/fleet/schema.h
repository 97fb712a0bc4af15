/* The tables of a fleet, which doc/formats.md describes. */
#ifndef PP_SOURCE_FLEET_SCHEMA_H
#define PP_SOURCE_FLEET_SCHEMA_H

#include "pp/source/fleet/server.h"

struct op_fleet {
	struct op_server *server;
	const char *shard_suffix; /* makes a table's name that of this server's own shard */
	uint64_t horizon_ns; /* what started before this has been pruned */
};

/* Fails unless all shards answer, and have tables of a version that we know. */
int op_fleet_connect(struct op_fleet *fleet, struct op_server *server, struct op_error *err);

/* Creates the tables on this one server, and leaves existing ones alone. cluster may be NULL. */
int op_fleet_create_tables(struct op_server *server, const char *cluster, struct op_error *err);

/* Moves the whole fleet's horizon. */
int op_fleet_move_horizon(struct op_fleet *fleet, uint64_t horizon_ns, struct op_error *err);

/* Frees the space of the days before the horizon on this one server, and counts them. */
int op_fleet_drop_days(struct op_fleet *fleet, size_t *days, struct op_error *err);

/* Counts the windows from before the horizon's day that any shard still holds. */
int op_fleet_count_undropped(struct op_fleet *fleet, uint64_t *windows, struct op_error *err);

/*
 * Returns SQL that picks the upload that counts for each window, among one server's windows that
 * meet the condition. The caller frees it.
 */
char *op_counted_uploads_sql(const char *shard_suffix, const char *condition);

#endif
