#include "libop/event/vendor_list.h"

#ifdef HAVE_JANSSON

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "libutil/file.h"
#include "libutil/units.h"

#define LARGEST_FILE (64 * OP_MIB)

enum { ONLY_PRECISE = 2, LOAD_LATENCY_REGISTER = 0x3f6 };

struct reader {
	const char *pmu;
	struct op_string_pool *strings;
	struct op_descriptions *events;
	json_t *standards; /* an object, by the events' names in lower case */

	/* The event that is being read, and the standard one that it refers to, or NULL. */
	const json_t *own;
	const json_t *standard;
};

/* The fields that become terms of the PMU, if they are not 0. All extra registers are config1. */
static const char *const plain_terms[][2] = {
	{ "CounterMask", "cmask" }, { "Invert", "inv" }, { "EdgeDetect", "edge" },
	{ "AnyThread", "any" },	    { "Equal", "eq" },	 { "MSRValue", "config1" },
	{ "ConfigCode", "config" },
};

/* Intel gives the events of its fixed counters no codes. These are the ones that Linux takes. */
static const struct fixed_event {
	const char *name;
	uint64_t code;
	uint64_t mask;
} fixed_events[] = {
	{ "INST_RETIRED.ANY", 0xc0, 0 },       { "CPU_CLK_UNHALTED.THREAD", 0x3c, 0 },
	{ "CPU_CLK_UNHALTED.CORE", 0x3c, 0 },  { "CPU_CLK_UNHALTED.THREAD_ANY", 0x3c, 0 },
	{ "CPU_CLK_UNHALTED.REF", 0x00, 0x3 }, { "CPU_CLK_UNHALTED.REF_TSC", 0x00, 0x3 },
};

static void release_json(json_t **json)
{
	json_decref(*json);
}
#define auto_json op_auto(release_json)

static const json_t *field(const struct reader *reader, const char *key)
{
	return json_object_get(reader->own, key) ?: json_object_get(reader->standard, key);
}

static const char *text_field(const struct reader *reader, const char *key)
{
	return json_string_value(field(reader, key));
}

/* A list such as "0xB7, 0xBB" has the codes for two registers, and the kernel picks one itself. */
static int number_field(const struct reader *reader, const char *key, uint64_t *number,
			struct op_error *err)
{
	const char *text = text_field(reader, key) ?: "";
	auto_free char *first = op_strndup(text, strcspn(text, ","));
	const char *trimmed = op_trim(first);

	*number = (uint64_t)json_integer_value(field(reader, key));
	if (*trimmed && op_parse_number(trimmed, 0, UINT64_MAX, number, err) < 0)
		return op_fail_within(err, "%s", key);
	return 0;
}

static int read_selector(const struct reader *reader, struct op_event_description *event,
			 struct op_buffer *terms, struct op_error *err)
{
	uint64_t mask;
	uint64_t high_mask;

	if (number_field(reader, "EventCode", &event->code, err) < 0 ||
	    number_field(reader, "UMask", &mask, err) < 0 ||
	    number_field(reader, "UMaskExt", &high_mask, err) < 0)
		return -1;
	mask |= high_mask << 8;
	for (size_t i = 0; i < OP_COUNT_OF(fixed_events) && !event->code; i++) {
		if (strcasecmp(event->name, fixed_events[i].name) == 0) {
			event->code = fixed_events[i].code;
			mask = fixed_events[i].mask;
		}
	}
	op_buffer_printf(terms, "event=0x%" PRIx64, event->code);
	if (mask)
		op_buffer_printf(terms, ",umask=0x%" PRIx64, mask);
	return 0;
}

static int read_encoding(const struct reader *reader, struct op_event_description *event,
			 struct op_error *err)
{
	auto_buffer struct op_buffer terms = { 0 };
	uint64_t precision;
	uint64_t extra_register;

	if (read_selector(reader, event, &terms, err) < 0 ||
	    number_field(reader, "PEBS", &precision, err) < 0 ||
	    number_field(reader, "MSRIndex", &extra_register, err) < 0)
		return -1;
	for (size_t i = 0; i < OP_COUNT_OF(plain_terms); i++) {
		uint64_t value;

		if (number_field(reader, plain_terms[i][0], &value, err) < 0)
			return -1;
		if (value)
			op_buffer_printf(&terms, ",%s=0x%" PRIx64, plain_terms[i][1], value);
	}
	event->terms = op_string_pool_keep(reader->strings, op_buffer_text(&terms));
	event->needs_precision =
		precision == ONLY_PRECISE || extra_register == LOAD_LATENCY_REGISTER;
	return 0;
}

static const char *description_of(const struct reader *reader)
{
	const char *text =
		text_field(reader, "BriefDescription") ?: text_field(reader, "PublicDescription");
	auto_free char *line = op_strdup(text ?: "An event from its vendor's list");

	for (char *at = line; (at = strpbrk(at, "\r\n\t"));)
		*at = ' ';
	return op_string_pool_keep(reader->strings, op_trim(line));
}

static char *lower_case(const char *text)
{
	char *copy = op_strdup(text);

	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
}

static int find_standard(struct reader *reader, struct op_error *err)
{
	const char *name = json_string_value(json_object_get(reader->own, "ArchStdEvent"));
	auto_free char *key = lower_case(name ?: "");

	reader->standard = json_object_get(reader->standards, key);
	if (name && !reader->standard)
		return op_fail(err,
			       "it refers to the standard event %s; keep it in perf's tree, whose "
			       "directory arm64 defines that",
			       name);
	return 0;
}

static int add_event(struct reader *reader, struct op_error *err)
{
	if (find_standard(reader, err) < 0)
		return -1;

	const char *name = text_field(reader, "EventName");
	const char *unit = text_field(reader, "Unit");

	if (!name || (unit && strcasecmp(unit, reader->pmu) != 0 && strcasecmp(unit, "cpu") != 0))
		return 0;

	struct op_event_description event = {
		.name = op_string_pool_keep(reader->strings, name),
		.description = description_of(reader),
		.origin = OP_FROM_VENDOR,
		.type = PERF_TYPE_RAW,
		.minimum = OP_USUAL_MINIMUM,
	};

	if (read_encoding(reader, &event, err) < 0)
		return op_fail_within(err, "%s", name);
	op_vector_push(reader->events, event);
	return 0;
}

static json_t *load_file(const char *path, struct op_error *err)
{
	auto_buffer struct op_buffer text = { 0 };
	struct op_lines content;
	json_error_t error;

	if (op_read_file(AT_FDCWD, path, LARGEST_FILE, &text) < 0) {
		op_error_set(err, errno, "cannot read %s", path);
		if (err->code == EFBIG)
			op_error_append(err, "; the limit is 64 MB");
		return NULL;
	}
	if (op_lines_init(&content, &text, err) < 0) {
		op_error_prefix(err, "%s", path);
		return NULL;
	}

	json_t *json = json_loads(content.rest, 0, &error);

	if (!json)
		op_error_set(err, 0, "%s:%d: this is not JSON: %s", path, error.line, error.text);
	return json;
}

/* perf's files are arrays, and Intel's have one under a header. */
static json_t *events_in(json_t *file)
{
	return json_is_array(file) ? file : json_object_get(file, "Events");
}

static int read_standards(struct reader *reader, const char *path, struct op_error *err)
{
	auto_json json_t *file = load_file(path, err);

	for (size_t i = 0; i < json_array_size(events_in(file)); i++) {
		json_t *event = json_array_get(events_in(file), i);
		const char *name = json_string_value(json_object_get(event, "EventName") ?:
							     json_object_get(event, "MetricName"));
		auto_free char *key = lower_case(name ?: "");

		if (name)
			json_object_set(reader->standards, key, event);
	}
	return file ? 0 : -1;
}

static int read_list(struct reader *reader, const char *path, struct op_error *err)
{
	auto_json json_t *file = load_file(path, err);

	for (size_t i = 0; i < json_array_size(events_in(file)); i++) {
		reader->own = json_array_get(events_in(file), i);
		if (add_event(reader, err) < 0)
			return op_fail_within(err, "%s", path);
	}
	return file ? 0 : -1;
}

int op_read_vendor_lists(const struct op_vendor_files *files, const char *pmu,
			 struct op_string_pool *strings, struct op_descriptions *events,
			 struct op_error *err)
{
	auto_json json_t *standards = json_object();
	struct reader reader = { pmu, strings, events, .standards = standards };

	op_each (path, &files->standards) {
		if (read_standards(&reader, *path, err) < 0)
			return -1;
	}
	op_each (path, &files->lists) {
		if (read_list(&reader, *path, err) < 0)
			return -1;
	}
	return 0;
}

#else

int op_read_vendor_lists(const struct op_vendor_files *files, const char *pmu,
			 struct op_string_pool *strings, struct op_descriptions *events,
			 struct op_error *err)
{
	(void)pmu;
	(void)strings;
	(void)events;
	if (!files->lists.count)
		return 0;
	return op_fail(err,
		       "%s cannot be read, since this opscope was built without Jansson; install "
		       "its headers (Debian: libjansson-dev) and build again",
		       files->lists.items[0]);
}

#endif
