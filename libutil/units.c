#include "libutil/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "libutil/text.h"

struct unit {
	const char *name;
	uint64_t factor;
};

static const struct unit time_units[] = {
	{ "", OP_SECOND },
	{ "us", OP_MICROSECOND },
	{ "ms", OP_MILLISECOND },
	{ "s", OP_SECOND },
	{ "sec", OP_SECOND },
	{ "m", OP_MINUTE },
	{ "min", OP_MINUTE },
	{ "h", OP_HOUR },
	{ "d", OP_DAY },
	{ "w", 7 * OP_DAY },
	{ "second", OP_SECOND },
	{ "seconds", OP_SECOND },
	{ "secs", OP_SECOND },
	{ "minute", OP_MINUTE },
	{ "minutes", OP_MINUTE },
	{ "mins", OP_MINUTE },
	{ "hour", OP_HOUR },
	{ "hours", OP_HOUR },
	{ "day", OP_DAY },
	{ "days", OP_DAY },
	{ "week", 7 * OP_DAY },
	{ "weeks", 7 * OP_DAY },
	{ NULL, 0 },
};

static const struct unit size_units[] = {
	{ "", 1 },	   { "B", 1 },	     { "K", OP_KIB },	{ "KB", OP_KIB },
	{ "KiB", OP_KIB }, { "M", OP_MIB },  { "MB", OP_MIB },	{ "MiB", OP_MIB },
	{ "G", OP_GIB },   { "GB", OP_GIB }, { "GiB", OP_GIB }, { NULL, 0 },
};

int op_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value,
		    struct op_error *err)
{
	char *end;

	errno = 0;
	uint64_t number = strtoull(text, &end, 0);

	if (!isdigit((unsigned char)*text) || *end || errno || number < min || number > max)
		return op_fail(err, "\"%s\" is not a whole number from %" PRIu64 " to %" PRIu64,
			       text, min, max);
	*value = number;
	return 0;
}

static int parse_quantity(const char *text, const struct unit *units, uint64_t *value)
{
	size_t digits = strspn(text, "0123456789.");
	const char *suffix = text + digits + strspn(text + digits, " ");
	char *end;
	double number = strtod(text, &end);

	if (!digits || end != text + digits)
		return -1;
	for (const struct unit *unit = units; unit->name; unit++) {
		double scaled = number * (double)unit->factor + 0.5;

		if (strcasecmp(suffix, unit->name) == 0 && scaled < (double)(INT64_MAX / 2)) {
			*value = (uint64_t)scaled;
			return 0;
		}
	}
	return -1;
}

int op_parse_percent_up_to(const char *text, unsigned most, double *percent, struct op_error *err)
{
	char *end;

	*percent = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) || !(*percent >= 0 && *percent <= most))
		return op_fail(err, "\"%s\" is not a percentage from 0 to %u", text, most);
	return 0;
}

int op_parse_percent(const char *text, double *percent, struct op_error *err)
{
	return op_parse_percent_up_to(text, 100, percent, err);
}

int op_parse_time(const char *text, uint64_t *ns, struct op_error *err)
{
	uint64_t sum = 0;

	/* A time may be the sum of several parts, as in "1h30m". */
	for (const char *rest = text; rest == text || *rest;) {
		size_t length = strspn(rest, "0123456789.");
		uint64_t value;

		length += strcspn(rest + length, "0123456789");

		auto_free char *part = op_strndup(rest, length);

		if (parse_quantity(op_trim(part), time_units, &value) < 0 ||
		    (isdigit((unsigned char)part[strlen(part) - 1]) && length < strlen(text)) ||
		    (sum += value) > INT64_MAX / 2)
			return op_fail(err,
				       "\"%s\" is not a time such as 500ms, 90s, 10m, 2h or 7d",
				       text);
		rest += length;
	}
	*ns = sum;
	return 0;
}

int op_parse_duration(const char *text, uint64_t *ns, struct op_error *err)
{
	if (op_parse_time(text, ns, err) < 0)
		return -1;
	return *ns ? 0 : op_fail(err, "it must be longer than 0");
}

int op_parse_size(const char *text, uint64_t *bytes, struct op_error *err)
{
	if (parse_quantity(text, size_units, bytes) < 0)
		return op_fail(err, "\"%s\" is not a size such as 64K, 200M or 1G", text);
	return 0;
}

static struct op_shown show_scaled(uint64_t value, uint64_t factor, int decimals, const char *unit)
{
	struct op_shown shown;

	snprintf(shown.text, sizeof(shown.text), "%.*f %s", decimals,
		 (double)value / (double)factor, unit);
	return shown;
}

struct op_shown op_show_time(uint64_t ns)
{
	if (ns < OP_SECOND)
		return show_scaled(ns, OP_MILLISECOND, ns && ns < 10 * OP_MILLISECOND, "ms");
	if (ns < 10 * OP_MINUTE)
		return show_scaled(ns, OP_SECOND, 1, "s");
	if (ns < 2 * OP_HOUR)
		return show_scaled(ns, OP_MINUTE, 0, "min");
	return ns < 3 * OP_DAY ? show_scaled(ns, OP_HOUR, 1, "h") : show_scaled(ns, OP_DAY, 1, "d");
}

struct op_shown op_show_seconds(uint64_t ns)
{
	struct op_shown shown;

	snprintf(shown.text, sizeof(shown.text), "%.3f", (double)ns / OP_SECOND);
	return shown;
}

struct op_shown op_show_size(uint64_t bytes)
{
	if (bytes < OP_KIB)
		return show_scaled(bytes, 1, 0, "bytes");
	if (bytes < OP_MIB)
		return show_scaled(bytes, OP_KIB, 0, "KB");
	if (bytes < OP_GIB)
		return show_scaled(bytes, OP_MIB, 1, "MB");
	return show_scaled(bytes, OP_GIB, 1, "GB");
}

struct op_shown op_show_count(uint64_t count)
{
	struct op_shown shown = { 0 };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *out = shown.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return shown;
}

struct op_shown op_show_date(uint64_t ns_since_epoch)
{
	struct op_shown shown = { "?" };
	time_t seconds = (time_t)(ns_since_epoch / OP_SECOND);
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(shown.text, sizeof(shown.text), "%Y-%m-%d %H:%M:%S", &local);
	return shown;
}

struct op_shown op_show_samples(uint64_t count)
{
	struct op_shown shown = op_show_count(count);
	size_t used = strlen(shown.text);

	snprintf(shown.text + used, sizeof(shown.text) - used, " %s",
		 op_plural(count, "sample", "samples"));
	return shown;
}
