/* Makes HTTP requests, one at a time, through libcurl. */
#ifndef PP_SOURCE_FLEET_HTTP_H
#define PP_SOURCE_FLEET_HTTP_H

#include "libutil/buffer.h"

/* The strings may be NULL. */
struct op_http_options {
	char *user;
	char *password;
	char *ca_file;
	uint64_t timeout_ns;
};

/*
 * The answer replaces the content of reply. It fails with OP_ERROR_UNAVAILABLE if the network or
 * the server was at fault.
 */
int op_http_post_gzip(const struct op_http_options *options, const char *url,
		      const struct op_buffer *body, long *status, struct op_buffer *reply,
		      struct op_error *err);

#endif
