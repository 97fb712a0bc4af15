#include "libop/event/request.h"

#include <ctype.h>

#include "libop/event/event.h"
#include "libutil/units.h"

enum field { COUNT, UNIT_MASK, KERNEL, USER, NO_FIELD };

/* oprofiled's form of an event is NAME:CODE:COUNTER:COUNT:UNITMASK:KERNEL:USER. */
enum { DAEMON_FORM_FIELDS = 6, DAEMON_FORM_EXTRAS = 2 };

static bool is_number(const char *field)
{
	return isdigit((unsigned char)*field) || *field == '-';
}

static int take_number(struct op_event_request *request, enum field field, const char *text,
		       struct op_error *err)
{
	static const char *const names[] = { "the count", "the unit mask", "the kernel flag",
					     "the user flag" };
	static const uint64_t limits[] = { INT64_MAX, UINT64_MAX, 1, 1 };
	uint64_t number;

	if (op_parse_number(text, 0, limits[field], &number, err) < 0)
		return op_fail_within(err, "%s", names[field]);
	if (field == COUNT) {
		request->count = number;
	} else if (field == UNIT_MASK) {
		request->mask = number;
		request->has_mask_number = true;
	} else {
		*(field == KERNEL ? &request->kernel : &request->user) = number;
		request->has_level_numbers = true;
	}
	return 0;
}

/* Consumes perf's modifiers, such as "u" or "kpp", and libpfm4's "u=1" and "k=0". */
static bool take_letters(struct op_event_request *request, const char *word)
{
	int first = tolower((unsigned char)*word);

	if ((first == 'u' || first == 'k') &&
	    (!strcmp(word + 1, "=0") || !strcmp(word + 1, "=1"))) {
		if (!request->has_level_letters)
			request->kernel = request->user = word[2] == '0';
		*(first == 'u' ? &request->user : &request->kernel) = word[2] == '1';
		request->has_level_letters = true;
		return true;
	}
	if (word[strspn(word, "uUkKpP")])
		return false;
	if (strpbrk(word, "uUkK") && !request->has_level_letters) {
		request->kernel = request->user = false;
		request->has_level_letters = true;
	}
	request->user |= strpbrk(word, "uU") != NULL;
	request->kernel |= strpbrk(word, "kK") != NULL;
	for (; *word; word++) {
		if (*word == 'P')
			request->precise = OP_MOST_PRECISE;
		else if (*word == 'p' && request->precise < OP_MOST_PRECISE - 1)
			request->precise++;
	}
	return true;
}

static bool is_daemon_form(const struct op_words *fields)
{
	op_each (field, fields) {
		if (!is_number(*field))
			return false;
	}
	return fields->count == DAEMON_FORM_FIELDS;
}

static int take_fields(struct op_event_request *request, const struct op_words *fields,
		       bool has_count, struct op_error *err)
{
	enum field next = has_count ? COUNT : UNIT_MASK;

	/* Skip oprofiled's CODE and COUNTER fields, since the name determines both. */
	size_t first = has_count && is_daemon_form(fields) ? DAEMON_FORM_EXTRAS : 0;

	for (size_t i = first; i < fields->count; i++) {
		const char *text = fields->items[i];

		if (*text && !is_number(text)) {
			if (take_letters(request, text))
				continue;
			op_words_add(&request->words, text);
			next += next == UNIT_MASK && !strchr(text, '=');
		} else if (next == NO_FIELD) {
			return op_fail(err,
				       "too many fields; write NAME%s[:UNITMASK[:KERNEL[:USER]]]%s",
				       has_count ? "[:COUNT" : "", has_count ? "]" : "");
		} else if (*text && take_number(request, next, text, err) < 0) {
			return -1;
		} else {
			next++;
		}
	}
	return 0;
}

/* Returns the length of the head (see request.h), or 0 if its closing slash is missing. */
static size_t measure_head(const char *spec)
{
	size_t length = strcspn(spec, ":/");

	if (spec[length] == '/') {
		const char *closing = strchr(spec + length + 1, '/');

		return closing ? (size_t)(closing + 1 - spec) : 0;
	}
	if (op_after_prefix(spec + length, "::") && isalpha((unsigned char)spec[length + 2]))
		return length + 2 + strcspn(spec + length + 2, ":");
	return length;
}

int op_event_request_parse(struct op_event_request *request, const char *spec, size_t head_length,
			   bool has_count, struct op_error *err)
{
	size_t length = head_length ?: measure_head(spec);
	auto_free char *head = op_strndup(spec, length);
	auto_free char *tail = op_strdup(spec + length + (spec[length] == ':'));
	auto_words struct op_words fields = { 0 };

	*request =
		(struct op_event_request){ op_strdup(op_trim(head)), .kernel = true, .user = true };
	if (!length)
		return op_fail(err, strchr(spec, '/') ?
					    "the closing slash of PMU/TERMS/ is missing" :
					    "its name is missing");
	for (char *rest = *tail ? tail : NULL; rest;)
		op_words_add(&fields, op_trim(strsep(&rest, ":")));
	if (take_fields(request, &fields, has_count, err) < 0)
		return -1;
	if (!request->kernel && !request->user)
		return op_fail(err, "it takes in neither kernel nor user code; set one flag to 1");
	return 0;
}

void op_event_request_deinit(struct op_event_request *request)
{
	free(request->head);
	op_words_deinit(&request->words);
}
