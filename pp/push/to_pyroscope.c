/* A server with Pyroscope's /ingest endpoint as the destination. Each window goes as pprof. */
#include <ctype.h>
#include <inttypes.h>

#include "libutil/log.h"
#include "libutil/units.h"
#include "pp/load/load.h"
#include "pp/push/destination.h"
#include "pp/source/fleet/http.h"
#include "pp/view/view.h"

#define ENDPOINT "/ingest"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

/* By default Pyroscope takes 16,000 stacks or 4 MB in one request. */
enum { STACKS_IN_A_REQUEST = 8000, LONGEST_ANSWER_SHOWN = 300 };

struct to_pyroscope {
	struct op_destination destination;
	char *url;
	const char *service;
	const struct op_query *query;
	const struct op_words *labels;
	struct op_http_options http;

	/* How much of the latest window has been taken, in case that is tried again. */
	uint64_t run;
	uint64_t sequence;
	size_t sent_stacks;
};

static void replace_odd_characters(char *text, const char *allowed)
{
	for (; *text; text++) {
		if (!isalnum((unsigned char)*text) && !strchr(allowed, *text))
			*text = '_';
	}
}

/* Returns SERVICE{KEY=VALUE,...}. */
static char *series_name(const struct to_pyroscope *self, const struct op_run *run)
{
	auto_free char *host = op_strdup(run->host);
	auto_words struct op_words labels = { 0 };
	bool has_host = false;

	op_each (label, self->labels) {
		op_words_add(&labels, *label);
		has_host |= op_after_prefix(*label, "host=") != NULL;
	}
	replace_odd_characters(host, ".-");
	if (!has_host && *host)
		op_vector_push(&labels, op_format("host=%s", host));

	auto_free char *list = op_words_join(&labels, ",");

	return op_format("%s{%s}", self->service, list);
}

/* Cycles are sampled at a frequency, so each sample stands for the same time. */
static void turn_into_time(struct op_profile *profile, uint32_t index)
{
	struct op_profile_event *event = &profile->events.items[index];
	uint64_t period = OP_SECOND / event->event.frequency;

	op_each (sample, &profile->samples) {
		if (op_sample_origin(profile, sample)->key.event == index)
			sample->amount.weight = sample->amount.count * period;
	}
	event->selected.weight = event->selected.count * period;
	op_replace_string(&event->event.unit, "nanoseconds");
}

/* Pyroscope knows CPU time as "cpu" in nanoseconds, and its own ids have colons between parts. */
static void rename_events(struct op_profile *profile)
{
	bool has_cpu = false;

	for (uint32_t i = 0; i < profile->events.count; i++) {
		struct op_event *event = &profile->events.items[i].event;
		bool is_cycles = op_event_is_cycles(event) && event->frequency;

		if (op_event_is_wall_time(event))
			continue;
		replace_odd_characters(event->name, "");
		if (has_cpu || !(is_cycles || op_event_is_clock(event)))
			continue;
		has_cpu = true;
		op_replace_string(&event->name, "cpu");
		if (is_cycles)
			turn_into_time(profile, i);
	}
}

static int write_pprof(const struct op_profile *profile, struct op_buffer *body,
		       struct op_error *err)
{
	auto_free char *bytes = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&bytes, &size);

	if (!out)
		return op_fail_os(err, errno, "cannot make a profile");

	int result =
		op_view_write(&op_pprof_view, profile, &(struct op_view_options){ 0 }, out, err);

	fclose(out);
	op_buffer_append(body, bytes, size);
	return result;
}

/* A refusal of what the profile holds is OP_ERROR_UNSUPPORTED. */
static int explain_status(const struct to_pyroscope *self, long status, char *answer,
			  struct op_error *err)
{
	if (status == OP_HTTP_BAD_REQUEST || status == OP_HTTP_UNPROCESSABLE ||
	    status == OP_HTTP_TOO_LARGE)
		return op_fail_as(err, OP_ERROR_UNSUPPORTED, "HTTP status %ld: %.*s", status,
				  LONGEST_ANSWER_SHOWN, op_trim(answer));
	if (status == OP_HTTP_UNAUTHORIZED || status == OP_HTTP_FORBIDDEN)
		return op_fail_as(err, OP_ERROR_DENIED,
				  "%s refuses these credentials; set OPSCOPE_FLEET_USER and "
				  "OPSCOPE_FLEET_PASSWORD, or OPSCOPE_FLEET_CREDENTIALS",
				  self->url);
	op_error_set(err, 0, "%s answers with HTTP status %ld", self->url, status);
	if (status >= OP_HTTP_SERVER_ERROR || status == OP_HTTP_TOO_MANY_REQUESTS)
		err->kind = OP_ERROR_UNAVAILABLE;
	else
		op_error_append(err, "; is it Pyroscope?");
	return -1;
}

static int post_profile(const struct to_pyroscope *self, const char *url,
			const struct op_profile *profile, struct op_error *err)
{
	auto_buffer struct op_buffer body = { 0 };
	auto_buffer struct op_buffer answer = { 0 };
	long status;

	if (write_pprof(profile, &body, err) < 0)
		return -1;
	if (op_http_post(&self->http, url, &body, OP_BODY_PLAIN, &status, &answer, err) < 0)
		return op_fail_within(err, "%s", self->url);
	if (status / 100 != OP_HTTP_OK / 100)
		return explain_status(self, status, op_buffer_text(&answer), err);
	return 0;
}

static int post_in_parts(struct to_pyroscope *self, const struct op_profile *profile,
			 const struct op_run *run, struct op_error *err)
{
	const struct op_provenance *provenance = &profile->provenance;
	auto_free char *series = series_name(self, run);
	auto_free char *name = op_http_escape(series, err);

	if (!name)
		return -1;

	auto_free char *url = op_format("%s?name=%s&from=%" PRIu64 "&until=%" PRIu64
					"&format=pprof&spyName=" PACKAGE,
					self->url, name, provenance->start_ns / OP_SECOND,
					(provenance->end_ns + OP_SECOND - 1) / OP_SECOND);

	while (self->sent_stacks < profile->samples.count) {
		struct op_profile part = *profile;

		part.samples.items += self->sent_stacks;
		part.samples.count =
			OP_MIN(part.samples.count - self->sent_stacks, (size_t)STACKS_IN_A_REQUEST);
		if (post_profile(self, url, &part, err) < 0)
			return -1;
		self->sent_stacks += part.samples.count;
		op_each (sample, &part.samples)
			self->destination.samples += sample->amount.count;
	}
	return 0;
}

static int send_window(struct op_destination *destination, const struct op_window_range *range,
		       struct op_error *err)
{
	struct to_pyroscope *self = (struct to_pyroscope *)destination;
	const struct op_run *run = &range->segment->run;
	const struct op_window_info *window = &range->segment->windows.items[range->first];
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };

	if (op_profile_load_window(&profile, self->query, range->session, range->segment,
				   range->first, err) < 0)
		return -1;
	if (op_window_range_check_read(range, err) < 0)
		return -1;
	if (self->run != op_fleet_run_id(run) || self->sequence != window->first_sequence)
		self->sent_stacks = 0;
	self->run = op_fleet_run_id(run);
	self->sequence = window->first_sequence;
	rename_events(&profile);
	if (post_in_parts(self, &profile, run, err) == 0) {
		destination->windows++;
		op_destination_log_warnings(destination, &profile.provenance.warnings);
		return 0;
	}
	if (err->kind != OP_ERROR_UNSUPPORTED)
		return -1;

	/* It may simply be too old, so go on with the later windows. */
	op_log("warning: the window of %s was refused, with %s",
	       op_show_date(window->start_ns).text, err->message);
	destination->refused_windows++;
	return 0;
}

static void destroy(struct op_destination *destination)
{
	auto_free struct to_pyroscope *self = (struct to_pyroscope *)destination;

	op_http_options_deinit(&self->http);
	free(self->url);
}

static int check_names(const char *service, const struct op_words *labels, struct op_error *err)
{
	if (!*service || service[strspn(service, NAME_CHARACTERS "-/")])
		return op_fail(err, "--pyroscope takes the name of a service, in letters, digits, "
				    "\"_\", \".\", \"-\" and \"/\"");
	op_each (label, labels) {
		const char *rest = *label + strspn(*label, NAME_CHARACTERS);

		if (*rest != '=' || !rest[1] || strpbrk(rest + 1, "{},="))
			return op_fail(
				err,
				"--label %s: for Pyroscope a key has letters, digits, \"_\" and "
				"\".\", and a value has none of \"{},=\"",
				*label);
	}
	return 0;
}

static int take_url(struct to_pyroscope *self, const char *url, struct op_error *err)
{
	const char *host = op_after_prefix(url, "http://") ?: op_after_prefix(url, "https://");

	if (op_http_refuse_password(url, err) < 0)
		return -1;
	if (!host || !*host || strpbrk(url, " #?"))
		return op_fail(err, "write the URL as http://HOST:4040 or https://HOST");

	auto_free char *base = op_strndup(url, strlen(url) - op_has_suffix(url, "/"));

	self->url = op_format("%s%s", base, op_has_suffix(base, ENDPOINT) ? "" : ENDPOINT);
	return 0;
}

struct op_destination *op_pyroscope_destination(const char *url, const char *service,
						const struct op_query *query,
						const struct op_words *labels, struct op_error *err)
{
	struct to_pyroscope *self = op_new(struct to_pyroscope);

	self->destination = (struct op_destination){ .send = send_window, .destroy = destroy };
	self->service = service;
	self->query = query;
	self->labels = labels;
	if (take_url(self, url, err) == 0 && check_names(service, labels, err) == 0 &&
	    op_http_options_init(&self->http, err) == 0)
		return &self->destination;
	op_destination_destroy(&self->destination);
	return NULL;
}
