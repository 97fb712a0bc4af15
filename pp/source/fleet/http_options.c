#include "pp/source/fleet/http_options.h"

#include <fcntl.h>
#include <unistd.h>

#include "libutil/key_file.h"
#include "libutil/units.h"

#define DEFAULT_TIMEOUT "5m"

static char *find_setting(const struct op_key_file *file, const char *key)
{
	const char *value = getenv(key) ?: op_key_file_get(file, key, NULL);

	return value && *value ? op_strdup(value) : NULL;
}

int op_http_options_init(struct op_http_options *options, struct op_error *err)
{
	op_auto(op_key_file_deinit) struct op_key_file file = { 0 };
	const char *path = getenv("OPSCOPE_FLEET_CREDENTIALS");

	if (path && *path && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) < 0)
		return op_fail_os(err, errno, "OPSCOPE_FLEET_CREDENTIALS: cannot read %s", path);
	if (path && *path && op_key_file_read(&file, path, err) < 0)
		return -1;
	options->user = find_setting(&file, "OPSCOPE_FLEET_USER");
	options->password = find_setting(&file, "OPSCOPE_FLEET_PASSWORD");
	options->ca_file = find_setting(&file, "OPSCOPE_FLEET_CA_FILE");
	if (options->password && !options->user)
		options->user = op_strdup("default");

	auto_free char *timeout = find_setting(&file, "OPSCOPE_FLEET_TIMEOUT");

	if (op_parse_time(timeout ?: DEFAULT_TIMEOUT, &options->timeout_ns, err) < 0)
		return op_fail_within(err, "OPSCOPE_FLEET_TIMEOUT");
	return 0;
}

void op_http_options_deinit(struct op_http_options *options)
{
	free(options->user);
	free(options->password);
	free(options->ca_file);
}

int op_http_refuse_password(const char *url, struct op_error *err)
{
	if (strchr(url, '@') || strcasestr(strchrnul(url, '?'), "password"))
		return op_fail(err,
			       "every user can see a password in a URL; set OPSCOPE_FLEET_USER and "
			       "OPSCOPE_FLEET_PASSWORD instead");
	return 0;
}
