/* A ClickHouse server, over HTTP or HTTPS. */
#ifndef PP_SOURCE_FLEET_SERVER_H
#define PP_SOURCE_FLEET_SERVER_H

#include "libutil/text.h"

struct op_server;

/* Checks the URL and reads the credentials, as doc/fleet.md says. It does not connect yet. */
struct op_server *op_server_open(const char *url, struct op_error *err);
void op_server_close(struct op_server *server);

static inline void op_server_guard(struct op_server **server)
{
	op_server_close(*server);
}
#define auto_server op_auto(op_server_guard)

/* The URL holds no credentials, so it may be printed. */
const char *op_server_url(const struct op_server *server);
const char *op_server_database(const struct op_server *server);

/*
 * In the SQL, "@" stands for the database and a dot. The reply, if there is one, replaces the
 * buffer's content. It fails as UNAVAILABLE if trying again later may help, and as NOT_FOUND if the
 * server lacks the database or a table. Nothing is ever sent twice.
 */
int op_server_ask(struct op_server *server, struct op_buffer *reply, struct op_error *err,
		  const char *format, ...) OP_PRINTF(4);

/* Returns once every shard has the rows, which are in the RowBinary format. */
int op_server_insert(struct op_server *server, const char *table, const struct op_buffer *rows,
		     struct op_error *err);

#endif
