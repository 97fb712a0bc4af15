#include "pp/source/fleet/sql.h"

#include <ctype.h>
#include <inttypes.h>

#include "libutil/utf8.h"
#include "pp/model/labels.h"

/* In re2, "." would not match a byte that is not UTF-8. */
#define ANYTHING "\\C*"

bool op_sql_is_plain_name(const char *name)
{
	for (const char *at = name; *at; at++) {
		if (!isalnum((unsigned char)*at) && !strchr("_-.", *at))
			return false;
	}
	return *name;
}

struct op_shown op_sql_date(uint64_t ns)
{
	struct op_shown shown;
	time_t seconds = (time_t)(OP_MIN(ns / OP_DAY, UINT64_C(49000)) * (OP_DAY / OP_SECOND));
	struct tm fields;

	gmtime_r(&seconds, &fields);
	strftime(shown.text, sizeof(shown.text), "toDate('%Y-%m-%d')", &fields);
	return shown;
}

static void put_text(struct op_buffer *sql, const char *text)
{
	op_buffer_printf(sql, "unhex('");
	for (; *text; text++)
		op_buffer_printf(sql, "%02x", (unsigned char)*text);
	op_buffer_printf(sql, "')");
}

static void put_literal(struct op_buffer *pattern, char character)
{
	op_buffer_printf(pattern, strchr("\\^$.|?*+()[]{}", character) ? "\\%c" : "%c", character);
}

/* Translates a bracket expression. Returns what follows it, or NULL if it is not closed. */
static const char *put_set(struct op_buffer *pattern, const char *bracket)
{
	bool is_negated = bracket[1] == '!' || bracket[1] == '^';
	const char *first = bracket + 1 + is_negated;
	auto_buffer struct op_buffer set = { 0 };
	const char *at = first;

	while (*at && (*at != ']' || at == first)) {
		const char *class_end = op_after_prefix(at, "[:") ? strstr(at, ":]") : NULL;

		if (class_end) {
			op_buffer_append(&set, at, (size_t)(class_end + 2 - at));
			at = class_end + 2;
			continue;
		}
		at += *at == '\\' && at[1];
		put_literal(&set, *at++);
	}
	if (!*at)
		return NULL;
	op_buffer_printf(pattern, "[%s%s]", is_negated ? "^" : "", op_buffer_text(&set));
	return at + 1;
}

/* Translates a glob into a regular expression that matches what fnmatch would. */
static void translate_glob(struct op_buffer *pattern, const char *glob)
{
	while (*glob) {
		const char *after_set = *glob == '[' ? put_set(pattern, glob) : NULL;

		if (after_set) {
			glob = after_set;
		} else if (*glob == '*' || *glob == '?') {
			op_buffer_printf(pattern, *glob++ == '*' ? ANYTHING : "\\C");
		} else {
			glob += *glob == '\\' && glob[1];
			put_literal(pattern, *glob++);
		}
	}
}

enum match { WHOLE = 0, OR_BASE_NAME = 1, OR_PARENT = 2 };

static void put_match(struct op_buffer *sql, const char *value, const char *glob, unsigned how)
{
	auto_buffer struct op_buffer pattern = { 0 };

	op_buffer_printf(sql, " OR %s = ", value);
	put_text(sql, glob);
	if (how & OR_BASE_NAME) {
		auto_free char *base_name = op_format("splitByChar('/', %s)[-1]", value);

		put_match(sql, base_name, glob, WHOLE);
	}
	if (!strpbrk(glob, "*?[\\") && !(how & OR_PARENT))
		return;
	op_buffer_printf(&pattern, "^");
	translate_glob(&pattern, glob);
	op_buffer_printf(&pattern, how & OR_PARENT ? "(/" ANYTHING ")?$" : "$");
	op_buffer_printf(sql, " OR match(%s, ", value);
	put_text(sql, op_buffer_text(&pattern));
	op_buffer_printf(sql, ")");
}

/* Appends the condition that one of the globs matches the value, or other if that is not NULL. */
static void put_any_match(struct op_buffer *sql, const char *joint, const struct op_words *globs,
			  const char *value, const char *other, unsigned how)
{
	if (!globs->count)
		return;
	op_buffer_printf(sql, " %s (0", joint);
	op_each (glob, globs) {
		put_match(sql, value, *glob, how);
		if (other)
			put_match(sql, other, *glob, how);
	}
	op_buffer_printf(sql, ")");
}

static bool is_utf8(const char *text)
{
	uint32_t character;

	for (size_t length = 1; *text && length; text += length)
		length = op_utf8_decode(text, &character);
	return !*text;
}

/* Whether the glob has the form "PATH@ID" that op_build_label makes. */
static bool names_a_build(size_t tag, const char *glob)
{
	const char *mark = strrchr(glob, '@');

	return (tag == OP_TAG_IMAGE || tag == OP_TAG_LIB_IMAGE || tag == OP_TAG_IMAGE_EXCLUDE ||
		tag == OP_TAG_ANY_IMAGE) &&
	       mark && strlen(mark + 1) == 8 && strspn(mark + 1, "0123456789abcdef") == 8;
}

int op_sql_check_globs(const struct op_spec *spec, struct op_error *err)
{
	for (size_t tag = 0; tag < OP_TAGS; tag++) {
		op_each (glob, &spec->lists[tag]) {
			if (names_a_build(tag, *glob))
				return op_fail(
					err, "%s: a fleet does not tell builds apart; use a label",
					*glob);
			if (tag != OP_TAG_LABEL && !is_utf8(*glob))
				return op_fail(err, "%s: write ? for each byte that is not UTF-8",
					       *glob);
		}
	}
	return 0;
}

void op_sql_select_hosts(struct op_buffer *sql, const struct op_spec *spec)
{
	put_any_match(sql, "AND", &spec->lists[OP_TAG_HOST], "host", NULL, WHOLE);
}

void op_sql_select_labels(struct op_buffer *sql, const struct op_spec *spec)
{
	op_each (label, &spec->lists[OP_TAG_LABEL]) {
		op_buffer_printf(sql, " AND has(labels, ");
		put_text(sql, *label);
		op_buffer_printf(sql, ")");
	}
}

/* Returns an SQL expression for the application that a row of samples counts under. */
static const char *application_expression(const struct op_query *query)
{
	return op_query_shows_all_applications(query) ? "application" :
							"if(is_separate, application, image)";
}

static void put_label_match(struct op_buffer *sql, enum op_thread_state state, const char *reason)
{
	struct op_activity activity = { .state = state };

	snprintf(activity.reason, sizeof(activity.reason), "%s", reason);

	auto_free char *label = op_label_of(&activity);

	op_buffer_printf(sql, " OR image = ");
	put_text(sql, label);
}

/* The sample of a thread that was not running has a label for its image. */
static void select_states(struct op_buffer *sql, const struct op_spec *spec)
{
	bool takes_running = op_spec_allows_state(spec, OP_THREAD_RUNNING, "");

	if (!spec->lists[OP_TAG_STATE].count && !spec->lists[OP_TAG_REASON].count)
		return;

	/* With running threads, the labels that are listed are those to leave out. */
	op_buffer_printf(sql, takes_running ? " AND NOT (0" : " AND (0");
	if (op_spec_allows_state(spec, OP_THREAD_RUNNABLE, "") != takes_running)
		put_label_match(sql, OP_THREAD_RUNNABLE, "");
	for (const char *const *reason = op_wait_reason_names; *reason; reason++) {
		if (op_spec_allows_state(spec, OP_THREAD_WAITING, *reason) != takes_running)
			put_label_match(sql, OP_THREAD_WAITING, *reason);
	}
	op_buffer_printf(sql, ")");
}

void op_sql_select_samples(struct op_buffer *sql, const struct op_query *query)
{
	const struct op_words *lists = query->spec.lists;
	const char *application = application_expression(query);

	put_any_match(sql, "AND", &lists[OP_TAG_COMM], "comm", NULL, WHOLE);
	put_any_match(sql, "AND", &lists[OP_TAG_THREAD], "comm", NULL, WHOLE);
	select_states(sql, &query->spec);
	if (!op_words_contain(&lists[OP_TAG_CGROUP], "/"))
		put_any_match(sql, "AND", &lists[OP_TAG_CGROUP], "cgroup", NULL,
			      OR_BASE_NAME | OR_PARENT);
	put_any_match(sql, "AND", &lists[OP_TAG_IMAGE], application, NULL, OR_BASE_NAME);
	put_any_match(sql, "AND", &lists[OP_TAG_LIB_IMAGE], "image", NULL, OR_BASE_NAME);
	put_any_match(sql, "AND", &lists[OP_TAG_ANY_IMAGE], application, "image", OR_BASE_NAME);
	put_any_match(sql, "AND NOT", &lists[OP_TAG_IMAGE_EXCLUDE], application, "image",
		      OR_BASE_NAME);
	if (query->exclude_dependent)
		op_buffer_printf(sql, " AND %s = image", application);
}
