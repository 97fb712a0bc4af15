/* How to reach a server: the credentials and limits that doc/fleet.md describes. */
#ifndef PP_SOURCE_FLEET_HTTP_OPTIONS_H
#define PP_SOURCE_FLEET_HTTP_OPTIONS_H

#include <stdint.h>

#include "libutil/error.h"

/* The strings may be NULL. */
struct op_http_options {
	char *user;
	char *password;
	char *ca_file;
	uint64_t timeout_ns;
};

/* Reads them from the environment. They must be all zeros. Call deinit even if this fails. */
int op_http_options_init(struct op_http_options *options, struct op_error *err);
void op_http_options_deinit(struct op_http_options *options);

/* Fails if the URL may hold a password. Until it has passed, no message may repeat it. */
int op_http_refuse_password(const char *url, struct op_error *err);

#endif
