/*
 * Turns a query into SQL conditions. Text from users and programs is written in hex, so that it
 * needs no quoting.
 */
#ifndef PP_SOURCE_FLEET_SQL_H
#define PP_SOURCE_FLEET_SQL_H

#include "libutil/units.h"
#include "pp/query/query.h"

bool op_sql_is_plain_name(const char *name);

/* Returns an SQL expression for the day, in UTC. */
struct op_shown op_sql_date(uint64_t ns);

/* Refuses globs that a server cannot match: those that are not UTF-8, or that name a build. */
int op_sql_check_globs(const struct op_spec *spec, struct op_error *err);

/* These three append " AND ..." for each thing that is asked for. */
void op_sql_select_hosts(struct op_buffer *sql, const struct op_spec *spec);
void op_sql_select_labels(struct op_buffer *sql, const struct op_spec *spec);
void op_sql_select_samples(struct op_buffer *sql, const struct op_query *query);

#endif
