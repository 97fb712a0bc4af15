#include "pp/source/fleet/server.h"

#include "libutil/gzip.h"
#include "libutil/log.h"
#include "libutil/units.h"
#include "pp/source/fleet/http.h"
#include "pp/source/fleet/settings.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* opfleet push --follow outlives upgrades of its server, so it asks again which settings exist. */
#define SETTINGS_LIFETIME OP_MINUTE

/* ClickHouse's numbers for its errors. */
enum {
	UNKNOWN_TABLE = 60,
	UNKNOWN_DATABASE = 81,
	READ_ONLY = 164,
	UNKNOWN_USER = 192,
	ADDRESS_NOT_ALLOWED = 195,
	NO_CONNECTION_TO_SHARD = 279,
	DATABASE_ACCESS_DENIED = 291,
	SETTING_CONSTRAINT_VIOLATION = 452,
	ACCESS_DENIED = 497,
	AUTHENTICATION_FAILED = 516,
};

struct op_server {
	char *url; /* without its query */
	char *database;
	struct op_http_options http;
	char *settings; /* as the query of a URL; NULL until the server has been asked */
	uint64_t settings_expire_ns;
};

/* No error repeats the URL before it is known to hold no password. */
static int take_url(struct op_server *server, const char *url, struct op_error *err)
{
	const char *host = op_after_prefix(url, "http://") ?: op_after_prefix(url, "https://");
	const char *query = strchrnul(url, '?');
	const char *database = *query ? op_after_prefix(query, "?database=") : "opscope";

	if (op_http_refuse_password(url, err) < 0)
		return -1;
	if (!host || !*host || strpbrk(url, " #") || !database || !*database ||
	    database[strspn(database, NAME_CHARACTERS)])
		return op_fail(err, "write the URL as http://HOST:8123 or https://HOST:8443, with "
				    "?database=NAME if it is not opscope");
	server->url = op_strndup(url, (size_t)(query - url));
	server->database = op_strdup(database);
	return 0;
}

struct op_server *op_server_open(const char *url, struct op_error *err)
{
	auto_server struct op_server *server = op_new(struct op_server);

	if (take_url(server, url, err) < 0 || op_http_options_init(&server->http, err) < 0)
		return NULL;
	return op_take(&server);
}

void op_server_close(struct op_server *server)
{
	if (!server)
		return;
	free(server->url);
	free(server->database);
	free(server->settings);
	op_http_options_deinit(&server->http);
	free(server);
}

const char *op_server_url(const struct op_server *server)
{
	return server->url;
}

const char *op_server_database(const struct op_server *server)
{
	return server->database;
}

/* The answer's text is left out, since a proxy's error page may repeat the request. */
static int explain_status(const struct op_server *server, long status, struct op_error *err)
{
	if (status == OP_HTTP_FORBIDDEN)
		return op_fail_as(err, OP_ERROR_DENIED,
				  "%s answers with HTTP status 403 and no error of ClickHouse's; "
				  "a proxy in between may refuse this host or these credentials",
				  server->url);
	op_error_set(err, 0, "%s answers with HTTP status %ld; is it ClickHouse's HTTP port?",
		     server->url, status);
	if (status >= OP_HTTP_SERVER_ERROR || status == OP_HTTP_TOO_MANY_REQUESTS)
		err->kind = OP_ERROR_UNAVAILABLE;
	return -1;
}

/* An error that is not listed here may be temporary, so it is marked as worth trying again. */
static void add_remedy(long code, struct op_error *err)
{
	switch (code) {
	case UNKNOWN_TABLE:
	case UNKNOWN_DATABASE:
		op_error_append(err, "; run opfleet init for each server");
		err->kind = OP_ERROR_NOT_FOUND;
		break;
	case READ_ONLY:
		op_error_append(err,
				"; reports need a user with readonly=2, and opfleet readonly=0");
		break;
	case ACCESS_DENIED:
	case DATABASE_ACCESS_DENIED:
		op_error_append(err, "; the password is right, but the user lacks a grant: give it "
				     "that, or set OPSCOPE_FLEET_USER to one who has it");
		break;
	case SETTING_CONSTRAINT_VIOLATION:
		op_error_append(err, "; samples could go missing without that setting, so remove "
				     "the constraint from the user's profile");
		break;
	default:
		err->kind = OP_ERROR_UNAVAILABLE;
	}
}

static int explain_refusal(const struct op_server *server, long status, char *text,
			   struct op_error *err)
{
	/* A missing grant is named after a list of all the table's columns. */
	enum { LONGEST_SHOWN = 700 };
	long code = strtol(op_after_prefix(text, "Code: ") ?: "", NULL, 10);

	/* The status 403 proves nothing: a missing grant has it too. */
	if (status == OP_HTTP_UNAUTHORIZED || code == AUTHENTICATION_FAILED ||
	    (code >= UNKNOWN_USER && code <= ADDRESS_NOT_ALLOWED))
		return op_fail_as(err, OP_ERROR_DENIED,
				  "%s refuses these credentials; set OPSCOPE_FLEET_USER and "
				  "OPSCOPE_FLEET_PASSWORD, or OPSCOPE_FLEET_CREDENTIALS",
				  server->url);
	if (!code)
		return explain_status(server, status, err);

	char *repetition = strstr(text, ", e.what()");

	if (repetition)
		*repetition = '\0';
	for (char *at = text; (at = strchr(at, '\n'));)
		*at = ' ';
	op_error_set(err, 0, "%s: %s%.*s", server->url,
		     code == NO_CONNECTION_TO_SHARD ? "a shard is down: " : "", LONGEST_SHOWN,
		     op_trim(strstr(text, "DB::") ?: text));
	add_remedy(code, err);
	return -1;
}

static int post_with(struct op_server *server, const char *settings, const struct op_buffer *body,
		     struct op_buffer *reply, struct op_error *err)
{
	auto_free char *url = op_format("%s?%s", server->url, settings);
	auto_buffer struct op_buffer packed = { 0 };
	auto_buffer struct op_buffer unwanted = { 0 };
	long status;

	reply = reply ?: &unwanted;
	op_gzip(body, OP_GZIP_FAST, &packed);
	if (op_http_post(&server->http, url, &packed, OP_BODY_GZIPPED, &status, reply, err) < 0)
		return op_fail_within(err, "%s", server->url);
	return status == OP_HTTP_OK ? 0 :
				      explain_refusal(server, status, op_buffer_text(reply), err);
}

static int learn_settings(struct op_server *server, struct op_error *err)
{
	auto_buffer struct op_buffer question = { 0 };
	auto_buffer struct op_buffer reply = { 0 };
	uint64_t now = op_clock_ns(CLOCK_BOOTTIME);

	if (server->settings && now < server->settings_expire_ns)
		return 0;
	op_fleet_settings_question(&question);
	if (post_with(server, OP_FLEET_BASIC_SETTINGS, &question, &reply, err) < 0)
		return -1;
	free(server->settings);
	server->settings = op_fleet_settings_choose(&reply, err);
	server->settings_expire_ns = now + SETTINGS_LIFETIME;
	return server->settings ? 0 : op_fail_within(err, "%s", server->url);
}

static int post(struct op_server *server, const struct op_buffer *body, struct op_buffer *reply,
		struct op_error *err)
{
	if (learn_settings(server, err) < 0)
		return -1;
	if (post_with(server, server->settings, body, reply, err) == 0)
		return 0;

	/* The server may be restarting as another version. */
	server->settings_expire_ns = 0;
	return -1;
}

int op_server_ask(struct op_server *server, struct op_buffer *reply, struct op_error *err,
		  const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);
	auto_buffer struct op_buffer sql = { 0 };

	for (const char *at = text; *at; at++) {
		if (*at == '@')
			op_buffer_printf(&sql, "`%s`.", server->database);
		else
			op_vector_push(&sql, (uint8_t)*at);
	}
	if (reply)
		op_buffer_printf(&sql, " FORMAT RowBinary");
	op_debug("%.2000s", op_buffer_text(&sql));
	return post(server, &sql, reply, err);
}

int op_server_insert(struct op_server *server, const char *table, const struct op_buffer *rows,
		     struct op_error *err)
{
	auto_buffer struct op_buffer body = { 0 };

	if (!rows->count)
		return 0;
	op_buffer_printf(&body, "INSERT INTO `%s`.%s FORMAT RowBinary\n", server->database, table);
	op_buffer_append(&body, rows->items, rows->count);
	return post(server, &body, NULL, err);
}
