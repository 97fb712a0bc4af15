/* Makes HTTP requests, one at a time, through libcurl. */
#ifndef PP_SOURCE_FLEET_HTTP_H
#define PP_SOURCE_FLEET_HTTP_H

#include "libutil/buffer.h"
#include "pp/source/fleet/http_options.h"

enum {
	OP_HTTP_OK = 200,
	OP_HTTP_BAD_REQUEST = 400,
	OP_HTTP_UNAUTHORIZED = 401,
	OP_HTTP_FORBIDDEN = 403,
	OP_HTTP_TOO_LARGE = 413,
	OP_HTTP_UNPROCESSABLE = 422,
	OP_HTTP_TOO_MANY_REQUESTS = 429,
	OP_HTTP_SERVER_ERROR = 500,
};

enum op_body_encoding { OP_BODY_PLAIN, OP_BODY_GZIPPED };

/*
 * The answer replaces the content of reply. It fails with OP_ERROR_UNAVAILABLE if the network or
 * the server was at fault.
 */
int op_http_post(const struct op_http_options *options, const char *url,
		 const struct op_buffer *body, enum op_body_encoding encoding, long *status,
		 struct op_buffer *reply, struct op_error *err);

/* Percent-encodes text for a URL's query. The caller frees the result. NULL on failure. */
char *op_http_escape(const char *text, struct op_error *err);

#endif
