#include "libop/event/spec.h"

#include <inttypes.h>
#include <strings.h>

#include "libop/event/probe.h"
#include "libop/event/resolve.h"
#include "libop/event/tracepoint.h"
#include "libutil/log.h"

enum { MAX_SPEC_LENGTH = 512 };

static char *make_label(const struct op_event *event, const struct op_event_request *request)
{
	struct op_buffer label = { 0 };
	bool names_mask = event->mask_name && (request->words.count || strchr(request->head, '.'));

	op_buffer_printf(&label, "%s", event->name);
	if (names_mask)
		op_buffer_printf(&label, ":%s", event->mask_name);
	else if (request->has_mask_number || request->has_level_numbers)
		op_buffer_printf(&label, ":0x%" PRIx64, request->mask);
	if (request->has_level_numbers)
		op_buffer_printf(&label, ":%d:%d", request->kernel, request->user);
	else if (request->has_level_letters)
		op_buffer_printf(&label, ":%s%s", request->user ? "u" : "",
				 request->kernel ? "k" : "");
	return op_buffer_text(&label);
}

/*
 * Counting uses OProfile's name for the CPU's default event, which readers of ocount's output look
 * for. Sampling uses "cycles", which is the same on every machine.
 */
static const char *default_name(const struct op_catalogue *catalogue, uint64_t frequency)
{
	const char *name = catalogue->kinds.items[0].type.default_event;

	op_each (kind, &catalogue->kinds) {
		if (frequency != OP_COUNTING || !op_descriptions_find(&kind->events, name))
			return "cycles";
	}
	return name;
}

static int resolve(struct op_catalogue *catalogue, const struct op_event_request *request,
		   struct op_event *event, struct op_error *err)
{
	if (op_event_resolve(catalogue, request, event, err) == 0)
		return 0;
	op_event_deinit(event);
	if (catalogue->is_complete)
		return -1;
	op_catalogue_complete(catalogue);
	return resolve(catalogue, request, event, err);
}

static void apply_request(struct op_event *event, const struct op_event_request *request,
			  uint64_t frequency)
{
	event->period = request->count ?: event->period;
	event->frequency = event->period ? 0 : event->frequency ?: frequency;
	event->kernel = request->kernel;
	event->user = request->user;
	event->setup.precise = request->precise ?: event->setup.precise;
	if (!event->setup.label)
		event->setup.label = make_label(event, request);
}

static int parse_counter(struct op_catalogue *catalogue, const char *spec, uint64_t frequency,
			 struct op_event *event, struct op_error *err)
{
	op_auto(op_event_request_deinit) struct op_event_request request = { 0 };

	if (op_event_request_parse(&request, spec, 0, frequency != OP_COUNTING, err) < 0)
		return -1;
	if (strcasecmp(request.head, "default") == 0)
		op_replace_string(&request.head, default_name(catalogue, frequency));
	if (resolve(catalogue, &request, event, err) < 0) {
		if (frequency == OP_COUNTING && request.mask > UINT8_MAX)
			op_error_append(err, "; counting takes no COUNT, so leave that field out");
		return -1;
	}
	if (frequency == OP_COUNTING && (event->period || event->frequency))
		op_log("the rate in %s has no effect on counting", spec);
	apply_request(event, &request, frequency);
	return 0;
}

/* A tracepoint or a probe. Unless it has a count, every hit is sampled. */
static int parse_traced(const struct op_catalogue *catalogue, const char *spec, size_t head_length,
			uint64_t frequency, struct op_event *event, struct op_error *err)
{
	op_auto(op_event_request_deinit) struct op_event_request request = { 0 };
	auto_free char *head = op_strndup(spec, head_length);

	if ((op_event_measure_probe(spec) ?
		     op_probe_resolve(head, event, err) :
		     op_tracepoint_resolve(catalogue->root, head, event, err)) < 0 ||
	    op_event_request_parse(&request, spec, head_length, frequency != OP_COUNTING, err) < 0)
		return -1;
	if (request.mask || request.words.count || request.precise || !request.kernel ||
	    !request.user)
		return op_fail(err, "a tracepoint or a probe takes no unit mask and no modifier%s",
			       frequency == OP_COUNTING ? ", and counting takes no COUNT" : "");
	event->period = frequency != OP_COUNTING;
	apply_request(event, &request, frequency);
	return 0;
}

static int parse_by_form(struct op_catalogue *catalogue, const char *spec, uint64_t frequency,
			 struct op_event *event, struct op_error *err)
{
	auto_free char *first_word = op_strndup(spec, strcspn(spec, ":"));
	size_t probe_length = op_event_measure_probe(spec);
	size_t tracepoint_length = catalogue->root ? op_tracepoint_measure(spec) : 0;
	struct op_error as_tracepoint;

	if (probe_length)
		return parse_traced(catalogue, spec, probe_length, frequency, event, err);
	if (parse_counter(catalogue, spec, frequency, event, err) == 0)
		return 0;
	if (!tracepoint_length)
		return -1;
	if (parse_traced(catalogue, spec, tracepoint_length, frequency, event, &as_tracepoint) == 0)
		return 0;
	op_event_deinit(event);

	/* If tracefs cannot be read, we cannot tell whether a tracepoint was meant. */
	if (as_tracepoint.kind == OP_ERROR_NOT_FOUND || op_catalogue_find(catalogue, first_word))
		return -1;
	if (as_tracepoint.kind == OP_ERROR_DENIED)
		op_error_append(err, ". If it is a tracepoint: %s", as_tracepoint.message);
	else
		*err = as_tracepoint;
	return -1;
}

int op_event_parse(struct op_catalogue *catalogue, const char *spec, uint64_t frequency,
		   struct op_event *event, struct op_error *err)
{
	*event = (struct op_event){ 0 };
	if (strlen(spec) > MAX_SPEC_LENGTH)
		return op_fail(err, "an event is longer than %d characters", MAX_SPEC_LENGTH);
	if (parse_by_form(catalogue, spec, frequency, event, err) == 0)
		return 0;
	op_event_deinit(event);
	return op_fail_within(err, "event %s", spec);
}

/* Whether two events count the same thing in the same way, even under different names. */
static bool is_repeat(const struct op_event *a, const struct op_event *b)
{
	const struct op_encodings *first = &a->setup.encodings;
	const struct op_encodings *second = &b->setup.encodings;
	bool same_bits = a->type == b->type && memcmp(first->items->config, second->items->config,
						      sizeof(first->items->config)) == 0;
	bool same_cores =
		first->count == second->count && !strcmp(first->items->pmu, second->items->pmu);

	if (a->setup.probed_file || b->setup.probed_file)
		return strcmp(a->description, b->description) == 0 && a->period == b->period;
	return (same_bits || (a->meaning && a->meaning == b->meaning)) && same_cores &&
	       a->period == b->period && a->frequency == b->frequency && a->kernel == b->kernel &&
	       a->user == b->user;
}

int op_event_parse_list(struct op_catalogue *catalogue, const struct op_words *specs,
			uint64_t frequency, struct op_event_list *events, struct op_error *err)
{
	if (specs->count > OP_MAX_EVENTS)
		return op_fail(err,
			       "%zu events are more than the limit of %d; split them over two runs",
			       specs->count, OP_MAX_EVENTS);
	for (size_t i = 0; i < OP_MAX(specs->count, 1); i++) {
		const char *spec = specs->count ? specs->items[i] : "default";
		struct op_event *event = op_vector_add(events);

		if (op_event_parse(catalogue, spec, frequency, event, err) < 0)
			return -1;
		for (size_t earlier = 0; earlier < i && frequency != OP_COUNTING; earlier++) {
			if (is_repeat(&events->items[earlier], event))
				return op_fail(err, "%s and %s are the same event; give it once",
					       specs->items[earlier], spec);
		}
	}
	return 0;
}

int op_event_parse_all(const struct op_words *specs, uint64_t frequency,
		       struct op_event_list *events, struct op_error *err)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	if (op_catalogue_load(&catalogue, "", err) < 0 ||
	    op_event_parse_list(&catalogue, specs, frequency, events, err) < 0)
		return -1;
	op_each (event, events) {
		if (event->setup.may_count_nothing)
			op_log("this CPU does not say that it has %s, so that may count nothing",
			       event->name);
	}
	return 0;
}

char *op_event_spec(const struct op_event *event)
{
	static const char *const precisions[OP_MOST_PRECISE + 1] = { "", ":p", ":pp", ":ppp",
								     ":P" };
	auto_free char *number = op_format("%" PRIu64, event->unit_mask);
	const char *mask = event->mask_name ?: number;

	/* A name of the form PMU/TERMS/ includes its unit mask. */
	if (strchr(event->name, '/'))
		mask = "0";

	/* Use the probed file's full path, since the result may be parsed in another directory. */
	if (event->setup.probed_file)
		return op_format(OP_PROBE_PREFIX "%s%s:%" PRIu64, event->setup.probed_file,
				 strchr(event->name + strlen(OP_PROBE_PREFIX), ':'), event->period);
	return op_format("%s:%" PRIu64 ":%s:%d:%d%s", event->name, event->period, mask,
			 event->kernel, event->user, precisions[event->setup.precise]);
}
