/* A query's selection as SQL conditions. Whatever a user or a program named goes in as hex. */
#ifndef PP_SOURCE_FLEET_SQL_H
#define PP_SOURCE_FLEET_SQL_H

#include "libutil/units.h"
#include "pp/query/query.h"

bool op_sql_is_plain_name(const char *name);

/* The day, in UTC. */
struct op_shown op_sql_date(uint64_t ns);

/* The server's patterns must be UTF-8, and it knows no builds. */
int op_sql_check_globs(const struct op_spec *spec, struct op_error *err);

/* These three append " AND ..." for each thing that is asked for. */
void op_sql_select_hosts(struct op_buffer *sql, const struct op_spec *spec);
void op_sql_select_labels(struct op_buffer *sql, const struct op_spec *spec);
void op_sql_select_samples(struct op_buffer *sql, const struct op_query *query);

/* The application that a row of samples counts under. */
const char *op_sql_application(const struct op_query *query);

#endif
