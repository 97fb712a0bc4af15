#include "libutil/when.h"

#include <ctype.h>
#include <strings.h>

#include "libutil/text.h"
#include "libutil/units.h"

/* A bare number this large is a Unix timestamp, since nobody means a span of over 31 years. */
#define EPOCH_SECONDS (1000000000 * OP_SECOND)

struct moment {
	struct tm fields;
	uint64_t fraction_ns;
	bool has_zone;
	long zone_seconds;
};

/* Consumes a number of at most "digits" digits. Fails if it is above limit. */
static bool take_number(const char **text, int digits, int limit, int *value)
{
	const char *at = *text;
	int number = 0;

	for (; isdigit((unsigned char)*at) && at < *text + digits; at++)
		number = 10 * number + (*at - '0');
	if (at == *text || number > limit)
		return false;
	*value = number;
	*text = at;
	return true;
}

static bool take_word(const char **text, const char *word)
{
	const char *start = *text + strspn(*text, " ");

	if (strncasecmp(start, word, strlen(word)) != 0)
		return false;
	*text = start + strlen(word);
	return true;
}

static bool take_date(const char **text, struct tm *fields)
{
	const char *at = *text;
	struct tm date = { .tm_hour = 12 };

	if (!take_number(&at, 4, 2200, &date.tm_year) || date.tm_year < 1970 ||
	    !(take_word(&at, "-") || take_word(&at, "/")) ||
	    !take_number(&at, 2, 12, &date.tm_mon) ||
	    !(take_word(&at, "-") || take_word(&at, "/")) ||
	    !take_number(&at, 2, 31, &date.tm_mday))
		return false;
	date.tm_year -= 1900;
	date.tm_mon--;

	struct tm checked = date;

	timegm(&checked);
	if (checked.tm_mon != date.tm_mon)
		return false;
	*fields = date;
	*text = at;
	return true;
}

static bool take_clock(const char **text, struct moment *moment)
{
	struct tm *fields = &moment->fields;

	if (!take_number(text, 2, 24, &fields->tm_hour))
		return false;

	bool has_minutes = take_word(text, ":");

	if ((has_minutes && !take_number(text, 2, 59, &fields->tm_min)) ||
	    (take_word(text, ":") && !take_number(text, 2, 60, &fields->tm_sec)))
		return false;
	if (has_minutes && (take_word(text, ".") || take_word(text, ","))) {
		for (uint64_t unit = OP_SECOND / 10; isdigit((unsigned char)**text); unit /= 10)
			moment->fraction_ns += unit * (uint64_t)(*(*text)++ - '0');
	}

	bool is_morning = take_word(text, "am");

	if (!is_morning && !take_word(text, "pm"))
		return has_minutes && (fields->tm_hour < 24 || !fields->tm_min);
	if (fields->tm_hour < 1 || fields->tm_hour > 12)
		return false;
	fields->tm_hour = fields->tm_hour % 12 + (is_morning ? 0 : 12);
	return true;
}

static bool take_zone(const char **text, struct moment *moment)
{
	bool is_utc = take_word(text, "UTC") || take_word(text, "GMT") || take_word(text, "Z");
	int sign = take_word(text, "+") ? 1 : -(int)take_word(text, "-");
	int hours = 0;
	int minutes = 0;

	if (sign && !take_number(text, 2, 14, &hours))
		return false;
	if (sign && (take_word(text, ":") || isdigit((unsigned char)**text)) &&
	    !take_number(text, 2, 59, &minutes))
		return false;
	moment->has_zone = is_utc || sign;
	moment->zone_seconds = sign * (hours * 60L + minutes) * 60;
	return true;
}

static uint64_t to_ns(const struct moment *moment, int days_later)
{
	struct tm fields = moment->fields;

	fields.tm_mday += days_later;
	fields.tm_isdst = -1;

	int64_t seconds =
		moment->has_zone ? timegm(&fields) - moment->zone_seconds : mktime(&fields);

	return seconds < 0 ? 0 : (uint64_t)seconds * OP_SECOND + moment->fraction_ns;
}

static bool parse_calendar(const char *text, uint64_t now_ns, uint64_t not_before_ns, uint64_t *ns)
{
	time_t now = (time_t)(now_ns / OP_SECOND);
	struct moment moment = { 0 };
	int days = -(int)take_word(&text, "yesterday");

	localtime_r(&now, &moment.fields);

	bool has_day = days || take_word(&text, "today") || take_date(&text, &moment.fields);

	moment.fields.tm_hour = moment.fields.tm_min = moment.fields.tm_sec = 0;
	text += has_day ? strspn(text, " Tt_,") : 0;
	if (((*text || !has_day) && !take_clock(&text, &moment)) || !take_zone(&text, &moment) ||
	    *text)
		return false;
	if (!has_day) {
		days = 1;
		while (days > -2 && to_ns(&moment, days) > now_ns)
			days--;
		days += to_ns(&moment, days) < not_before_ns;
	}
	*ns = to_ns(&moment, days);
	return true;
}

int op_parse_when(const char *text, uint64_t now_ns, uint64_t not_before_ns, uint64_t *ns,
		  struct op_error *err)
{
	auto_free char *copy = op_strdup(text);
	char *amount = op_trim(copy);
	uint64_t span = 0;

	if (parse_calendar(amount, now_ns, not_before_ns, ns))
		return 0;
	if (op_has_suffix(amount, "ago"))
		amount[strlen(amount) - strlen("ago")] = '\0';

	bool is_epoch = *amount == '@';

	amount = op_trim(amount + (is_epoch || *amount == '-'));
	if (strcasecmp(amount, "now") != 0 && op_parse_time(amount, &span, err) < 0)
		return op_fail(
			err,
			"\"%s\" is neither a time ago, such as 10m or 2h, nor a time such as "
			"02:00, \"yesterday 14:30\" or \"2031-05-17 02:00\"",
			text);
	is_epoch |= span >= EPOCH_SECONDS && isdigit((unsigned char)amount[strlen(amount) - 1]);
	*ns = is_epoch ? span : now_ns - OP_MIN(span, now_ns);
	return 0;
}
