#include "pp/source/fleet/http.h"

#ifdef HAVE_CURL_CURL_H

#include <curl/curl.h>
#include <dlfcn.h>

#include "libutil/units.h"

#define LARGEST_REPLY (2 * OP_GIB)

enum { CONNECT_SECONDS = 10 };

static struct {
	typeof(curl_easy_init) *init;
	CURLcode (*set)(CURL *, CURLoption, ...);
	CURLcode (*get)(CURL *, CURLINFO, ...);
	typeof(curl_easy_perform) *perform;
	typeof(curl_easy_cleanup) *cleanup;
	typeof(curl_easy_strerror) *describe;
	typeof(curl_easy_escape) *escape;
	typeof(curl_free) *free;
} curl;

/* libcurl is loaded on demand, because its dozens of dependencies would slow every report down. */
static int load_library(struct op_error *err)
{
	if (curl.init)
		return 0;

	void *library = dlopen("libcurl.so.4", RTLD_NOW) ?: dlopen("libcurl-gnutls.so.4", RTLD_NOW);

	if (!library)
		return op_fail(err, "a fleet needs libcurl; install it (Debian: libcurl4)");
	curl.init = dlsym(library, "curl_easy_init");
	curl.set = dlsym(library, "curl_easy_setopt");
	curl.get = dlsym(library, "curl_easy_getinfo");
	curl.perform = dlsym(library, "curl_easy_perform");
	curl.cleanup = dlsym(library, "curl_easy_cleanup");
	curl.describe = dlsym(library, "curl_easy_strerror");
	curl.escape = dlsym(library, "curl_easy_escape");
	curl.free = dlsym(library, "curl_free");
	return 0;
}

static size_t take_reply(char *bytes, size_t size, size_t count, void *context)
{
	struct op_buffer *reply = context;

	if (reply->count + size * count > LARGEST_REPLY)
		return 0;
	op_buffer_append(reply, bytes, size * count);
	return size * count;
}

static int explain_failure(CURLcode code, const char *detail, struct op_error *err)
{
	op_error_set(err, 0, "%s", *detail ? detail : curl.describe(code));
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		op_error_append(err, "; OPSCOPE_FLEET_CA_FILE can name the certificate to trust");
	else if (code == CURLE_WRITE_ERROR)
		op_error_set(err, 0, "the answer is over 2 GB; select less");
	else if (code != CURLE_URL_MALFORMAT)
		err->kind = OP_ERROR_UNAVAILABLE;
	if (code == CURLE_OPERATION_TIMEDOUT)
		op_error_append(err, "; OPSCOPE_FLEET_TIMEOUT sets how long to wait");
	return -1;
}

/*
 * Each request has a connection of its own: when one that it reuses dies, libcurl sends the request
 * again, and ClickHouse would count an insert twice.
 */
int op_http_post(const struct op_http_options *options, const char *url,
		 const struct op_buffer *body, enum op_body_encoding encoding, long *status,
		 struct op_buffer *reply, struct op_error *err)
{
	static struct curl_slist headers[] = { { "Content-Encoding: gzip", &headers[1] },
					       { "Content-Type: application/octet-stream",
						 &headers[2] },
					       { "Expect:", NULL } };
	char detail[CURL_ERROR_SIZE] = "";

	if (load_library(err) < 0)
		return -1;

	CURL *request = curl.init();

	if (!request)
		return op_fail(err, "libcurl cannot start");
	reply->count = 0;
	curl.set(request, CURLOPT_URL, url);
	curl.set(request, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
	curl.set(request, CURLOPT_HTTPHEADER, &headers[encoding == OP_BODY_GZIPPED ? 0 : 1]);
	curl.set(request, CURLOPT_POSTFIELDS, body->items);
	curl.set(request, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->count);
	curl.set(request, CURLOPT_WRITEFUNCTION, take_reply);
	curl.set(request, CURLOPT_WRITEDATA, reply);
	curl.set(request, CURLOPT_ERRORBUFFER, detail);
	curl.set(request, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
	curl.set(request, CURLOPT_TIMEOUT_MS,
		 (long)OP_MIN(options->timeout_ns / OP_MILLISECOND + 1, INT32_MAX));
	if (options->user) {
		curl.set(request, CURLOPT_USERNAME, options->user);
		curl.set(request, CURLOPT_PASSWORD, options->password ?: "");
	}
	if (options->ca_file)
		curl.set(request, CURLOPT_CAINFO, options->ca_file);

	CURLcode code = curl.perform(request);

	curl.get(request, CURLINFO_RESPONSE_CODE, status);
	curl.cleanup(request);
	return code == CURLE_OK ? 0 : explain_failure(code, detail, err);
}

char *op_http_escape(const char *text, struct op_error *err)
{
	if (load_library(err) < 0)
		return NULL;

	char *escaped = curl.escape(NULL, text, 0);
	char *copy = escaped ? op_strdup(escaped) : NULL;

	if (!escaped)
		op_error_set(err, ENOMEM, "libcurl cannot make a URL");
	curl.free(escaped);
	return copy;
}

#else

static int fail_without_library(struct op_error *err)
{
	return op_fail(err, "this opscope was built without libcurl, which a fleet needs; install "
			    "its headers (Debian: libcurl4-openssl-dev) and build again");
}

char *op_http_escape(const char *text, struct op_error *err)
{
	(void)text;
	fail_without_library(err);
	return NULL;
}

int op_http_post(const struct op_http_options *options, const char *url,
		 const struct op_buffer *body, enum op_body_encoding encoding, long *status,
		 struct op_buffer *reply, struct op_error *err)
{
	(void)options;
	(void)url;
	(void)body;
	(void)encoding;
	(void)reply;
	*status = 0;
	return fail_without_library(err);
}

#endif
