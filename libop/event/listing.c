#include "libop/event/listing.h"

#include <strings.h>
#include <sys/syscall.h>

#include "libop/event/spec.h"
#include "libop/event/tracepoint.h"
#include "libop/event/trial.h"

#define INTRODUCTION                                                                             \
	"Names match in any letter case, and a unit mask may be given by its name.\n"            \
	"\"ophelp --search=WORDS\" narrows this list, and \"ophelp --encoding SPEC\" shows the " \
	"bits.\n"

static bool mentions(const struct op_listed_event *listed, const char *word)
{
	const struct op_event_description *event = listed->event;

	op_each (mask, &event->masks) {
		if (strcasestr(mask->name ?: "", word) || strcasestr(mask->description, word))
			return true;
	}
	return strcasestr(event->name, word) || strcasestr(listed->description, word) ||
	       op_description_spelling(event, word);
}

static char *describe(const struct op_catalogue *catalogue,
		      const struct op_event_description *event)
{
	auto_words struct op_words aliases = { 0 };
	auto_words struct op_words kinds = { 0 };
	struct op_buffer text = { 0 };

	op_buffer_printf(&text, "%s", event->description);
	op_each (alias, &event->aliases) {
		if (op_catalogue_find(catalogue, *alias) == event)
			op_words_add(&aliases, *alias);
	}
	for (size_t i = 0; i < aliases.count; i++)
		op_buffer_printf(&text, "%s%s", i ? ", " : "; also called ", aliases.items[i]);
	op_each (kind, &catalogue->kinds) {
		if (op_descriptions_find(&kind->events, event->name))
			op_words_add(&kinds, kind->pmu.name);
	}

	auto_free char *names = op_words_join(&kinds, " and ");

	if (kinds.count && kinds.count < catalogue->kinds.count)
		op_buffer_printf(&text, "; only on %s", names);
	return op_buffer_text(&text);
}

/* Returns a descriptor, or -1 with errno set. */
static int open_counter(const struct op_event *event, const struct op_encoding *encoding)
{
	struct perf_event_attr attr = { .disabled = 1 };
	bool is_uncore = encoding->scope == OP_UNCORE && encoding->cpus.count;

	op_event_fill_attr(event, encoding, &attr);
	return (int)syscall(SYS_perf_event_open, &attr, is_uncore ? -1 : 0,
			    is_uncore ? encoding->cpus.items[0] : -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Returns 0 if the event can be opened on some kind of core, or else the errno. */
static int try_any_kind(const void *context, struct op_event *event)
{
	int code = ENOENT;

	(void)context;
	op_each (encoding, &event->setup.encodings) {
		auto_close int fd = open_counter(event, encoding);

		if (fd >= 0)
			return 0;
		if (code == ENOENT)
			code = errno;
	}
	return code;
}

static bool is_refusal(int code)
{
	return code == EACCES || code == EPERM;
}

static enum op_availability try_event(struct op_catalogue *catalogue,
				      const struct op_event_description *listed)
{
	const struct op_mask_set *masks = &listed->masks;
	auto_free char *spec =
		op_format("%s:%s", listed->name, masks->lacks_default ? masks->items[0].name : "");
	op_auto(op_event_deinit) struct op_event event = { 0 };
	struct op_error ignored;

	if (op_event_parse(catalogue, spec, OP_COUNTING, &event, &ignored) < 0 ||
	    event.setup.may_count_nothing)
		return OP_UNAVAILABLE;

	int code = op_try_guest_filters(&event, try_any_kind, NULL);
	bool was_refused = is_refusal(code);

	if (was_refused) {
		event.kernel = false;
		code = op_try_guest_filters(&event, try_any_kind, NULL);
	}
	if (!code)
		return OP_AVAILABLE;
	return was_refused && code != ENOENT ? OP_NOT_PERMITTED : OP_UNAVAILABLE;
}

static bool is_in_earlier_kind(const struct op_catalogue *catalogue,
			       const struct op_descriptions *events, const char *name)
{
	op_each (kind, &catalogue->kinds) {
		if (&kind->events == events)
			break;
		if (op_descriptions_find(&kind->events, name))
			return true;
	}
	return false;
}

static void add_events(struct op_listing *listing, struct op_catalogue *catalogue,
		       const struct op_descriptions *events, const struct op_words *words)
{
	op_each (event, events) {
		if (event->is_hidden || is_in_earlier_kind(catalogue, events, event->name))
			continue;

		auto_free char *description = describe(catalogue, event);
		struct op_listed_event listed = { event, description, OP_UNTRIED };
		bool is_wanted = true;

		op_each (word, words)
			is_wanted &= mentions(&listed, *word);
		if (!is_wanted)
			continue;
		if (catalogue->is_this_machine)
			listed.availability = try_event(catalogue, event);
		listed.description = op_take(&description);
		op_vector_push(listing, listed);
	}
}

static void add_tracepoints(struct op_listing *listing, const char *root,
			    const struct op_words *words)
{
	auto_words struct op_words names = { 0 };
	struct op_error why;

	if (op_tracepoints_list(root, &names, &why) < 0)
		listing->why_no_tracepoints = op_strdup(why.message);
	op_each (name, &names) {
		bool is_wanted = true;

		op_each (word, words)
			is_wanted &=
				strcasestr(*name, *word) || strcasecmp(*word, "tracepoint") == 0;
		if (is_wanted)
			op_words_add(&listing->tracepoints, *name);
	}
}

void op_listing_init(struct op_listing *listing, struct op_catalogue *catalogue,
		     const struct op_words *words)
{
	auto_free char *cpu_name = op_catalogue_cpu_name(catalogue);
	unsigned counters = OP_MIN(op_catalogue_counters(catalogue), 32U);

	*listing = (struct op_listing){
		.title = op_format("oprofile: available events for CPU type \"%s\"", cpu_name),
		.introduction = INTRODUCTION,
		.all_counters = (uint32_t)((UINT64_C(1) << counters) - 1),
	};
	op_catalogue_complete(catalogue);
	op_each (kind, &catalogue->kinds)
		add_events(listing, catalogue, &kind->events, words);
	add_events(listing, catalogue, &catalogue->others, words);
	if (catalogue->root)
		add_tracepoints(listing, catalogue->root, words);
}

void op_listing_deinit(struct op_listing *listing)
{
	op_each (listed, listing)
		free(listed->description);
	free(listing->title);
	op_words_deinit(&listing->tracepoints);
	free(listing->why_no_tracepoints);
	op_vector_deinit(listing);
}
