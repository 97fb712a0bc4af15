#include "libop/event/spec.h"

#include <inttypes.h>
#include <strings.h>

#include "libutil/units.h"

enum field { NAME, COUNT, UNIT_MASK, KERNEL, USER, SHORT_FORM_FIELDS };
enum { DAEMON_FORM_FIELDS = 7, MAX_SPEC_LENGTH = 512 };

static int split_fields(char *spec, const char *fields[DAEMON_FORM_FIELDS], struct op_error *err)
{
	size_t count = 0;

	while (spec && count < DAEMON_FORM_FIELDS)
		fields[count++] = op_trim(strsep(&spec, ":"));
	if (!spec && count == DAEMON_FORM_FIELDS) {
		/* The name says all that the code and the counter do. */
		memmove(&fields[COUNT], &fields[COUNT + 2], 4 * sizeof(*fields));
		return 0;
	}
	if (count > SHORT_FORM_FIELDS)
		return op_fail(err,
			       "too many fields; write NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]");
	return 0;
}

/* Leaves *value as it is if the field is missing or empty. */
static int parse_field(const char *text, const char *what, uint64_t max, uint64_t *value,
		       struct op_error *err)
{
	if (text && *text && op_parse_number(text, 0, max, value, err) < 0)
		return op_fail_within(err, "%s", what);
	return 0;
}

static int parse_spec(const struct op_catalogue *catalogue, char *spec, uint64_t frequency,
		      struct op_event *event, struct op_error *err)
{
	const char *fields[DAEMON_FORM_FIELDS] = { "" };
	uint64_t count = 0;
	uint64_t unit_mask = 0;
	uint64_t kernel = 1;
	uint64_t user = 1;
	const char *spelling;

	if (split_fields(spec, fields, err) < 0)
		return -1;

	if (frequency == OP_COUNTING) {
		memmove(&fields[UNIT_MASK], &fields[COUNT], 3 * sizeof(*fields));
		fields[COUNT] = NULL;
	}

	const char *name = strcasecmp(fields[NAME], "default") == 0 ? "cycles" : fields[NAME];
	const struct op_event_description *known =
		op_catalogue_find(catalogue, name, &spelling, err);

	if (!known || parse_field(fields[COUNT], "the count", INT64_MAX, &count, err) < 0 ||
	    parse_field(fields[UNIT_MASK], "the unit mask", UINT32_MAX, &unit_mask, err) < 0 ||
	    parse_field(fields[KERNEL], "the kernel flag", 1, &kernel, err) < 0 ||
	    parse_field(fields[USER], "the user flag", 1, &user, err) < 0)
		return -1;
	if (count && count < known->minimum)
		return op_fail(err, "the count must be at least %" PRIu64, known->minimum);
	if (unit_mask)
		return op_fail(err, "%s has no unit masks; use 0", spelling);
	if (!kernel && !user)
		return op_fail(err, "it samples neither kernel nor user code; set one flag to 1");

	*event = (struct op_event){
		.name = op_strdup(spelling),
		.description = op_strdup(known->description),
		.type = known->type,
		.config = known->code,
		.period = count,
		.frequency = count ? 0 : frequency,
		.kernel = kernel,
		.user = user,
		.setup.label = op_strdup(spelling),
		.setup.listed_name = op_strdup(known->name),
	};
	op_encodings_add(&event->setup.encodings,
			 &(struct op_encoding){ .type = known->type, .config = { known->code } });
	return 0;
}

int op_event_parse(const struct op_catalogue *catalogue, const char *spec, uint64_t frequency,
		   struct op_event *event, struct op_error *err)
{
	if (strlen(spec) > MAX_SPEC_LENGTH)
		return op_fail(err, "an event is longer than %d characters", MAX_SPEC_LENGTH);

	auto_free char *copy = op_strdup(spec);

	if (parse_spec(catalogue, copy, frequency, event, err) < 0)
		return op_fail_within(err, "event %s", spec);
	return 0;
}

/* Whether two events are the same, by whatever names. */
static bool is_repeat(const struct op_event *a, const struct op_event *b)
{
	struct op_event renamed = *b;

	renamed.name = a->name;
	return op_event_compare(a, &renamed) == 0;
}

int op_event_parse_all(const struct op_words *specs, uint64_t frequency,
		       struct op_event_list *events, struct op_error *err)
{
	op_auto(op_catalogue_deinit) struct op_catalogue catalogue = { 0 };

	if (specs->count > OP_MAX_EVENTS)
		return op_fail(err, "%zu events are too many; the limit is %d", specs->count,
			       OP_MAX_EVENTS);
	if (op_catalogue_load(&catalogue, err) < 0)
		return -1;
	for (size_t i = 0; i < OP_MAX(specs->count, 1); i++) {
		const char *spec = specs->count ? specs->items[i] : "default";
		struct op_event *event = op_vector_add(events);

		if (op_event_parse(&catalogue, spec, frequency, event, err) < 0)
			return -1;
		for (size_t earlier = 0; earlier < i; earlier++) {
			if (is_repeat(&events->items[earlier], event))
				return op_fail(err, "%s and %s are the same event; give it once",
					       specs->items[earlier], spec);
		}
	}
	return 0;
}

char *op_event_spec(const struct op_event *event)
{
	return op_format("%s:%" PRIu64 ":%" PRIu64 ":%d:%d", event->name, event->period,
			 event->unit_mask, event->kernel, event->user);
}
