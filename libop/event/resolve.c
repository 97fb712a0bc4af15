#include "libop/event/resolve.h"

#include <inttypes.h>
#include <strings.h>

#include "libop/event/encoder.h"
#include "libop/event/libpfm.h"
#include "libutil/nearest.h"
#include "libutil/units.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

struct resolver {
	const struct op_catalogue *catalogue;
	const struct op_event_request *request;
	struct op_event *event;
};

/* A CPU-specific event has the meaning of the generic event that lists its name as an alias. */
static enum op_event_meaning find_meaning(const struct op_core_kind *kind, const char *name)
{
	op_each (generic, &kind->events) {
		if (generic->type != PERF_TYPE_HARDWARE || !op_description_spelling(generic, name))
			continue;
		if (generic->code == PERF_COUNT_HW_CPU_CYCLES)
			return OP_MEANS_CYCLES;
		if (generic->code == PERF_COUNT_HW_INSTRUCTIONS)
			return OP_MEANS_INSTRUCTIONS;
	}
	return OP_MEANS_OTHER;
}

static void describe_listed(struct op_event *event, const struct op_core_kind *kind,
			    const struct op_event_description *listed, const char *name,
			    const struct op_mask_choice *choice)
{
	auto_free char *modifiers = op_words_join(&choice->modifiers, ":");

	event->name = op_format("%s%s%s", op_description_spelling(listed, name),
				*modifiers ? ":" : "", modifiers);
	event->description = op_strdup(listed->description);
	event->unit_mask = choice->value;
	event->mask_name = choice->names.count ? op_words_join(&choice->names, ":") : NULL;
	if (choice->description)
		op_replace_string(&event->mask_description,
				  *choice->description ? choice->description : event->mask_name);
	if (choice->flags.precise || listed->needs_precision)
		event->setup.precise = 2;

	/* Another mask or a modifier changes what is counted, so the name's meaning is lost. */
	if (!choice->is_default || choice->modifiers.count)
		return;
	event->meaning = find_meaning(kind, listed->name);
	op_replace_string(&event->setup.listed_name, listed->name);
	op_replace_string(&event->setup.misses_of, listed->misses_of);
}

/*
 * Whether the complete catalogue could resolve this differently: libpfm4 may know a modifier as a
 * unit mask, or have an event with exactly this spelling.
 */
static bool needs_complete_catalogue(const struct op_event_description *listed, const char *name,
				     const struct op_mask_choice *choice)
{
	return choice->modifiers.count ||
	       (op_description_is_generic(listed) && listed->type != PERF_TYPE_SOFTWARE &&
		strcmp(op_description_spelling(listed, name), name) != 0);
}

static int encode_on_kind(const struct resolver *resolver, const struct op_core_kind *kind,
			  const char *name, struct op_encoding *encoding, struct op_error *err)
{
	const struct op_event_description *listed = op_descriptions_find(&kind->events, name);
	op_auto(op_mask_choice_deinit) struct op_mask_choice choice = { 0 };
	uint64_t count = resolver->request->count;

	if (op_mask_choose(&choice, listed, resolver->request, err) < 0)
		return -1;
	if (!resolver->catalogue->is_complete && needs_complete_catalogue(listed, name, &choice))
		return op_fail(err, "the whole catalogue is needed");
	if (count && count < listed->minimum)
		return op_fail(err, "the count must be at least %" PRIu64, listed->minimum);
	if (op_encode_listed(resolver->catalogue, kind, listed, &choice, encoding, err) < 0)
		return -1;
	if (!resolver->event->name)
		describe_listed(resolver->event, kind, listed, name, &choice);
	resolver->event->setup.may_count_nothing |= op_core_lacks(kind, encoding);
	return 0;
}

/* A kind of core that lacks the event, or its unit mask, is left out. */
static int resolve_listed(const struct resolver *resolver, const char *name, struct op_error *err)
{
	struct op_encodings *encodings = &resolver->event->setup.encodings;
	bool is_complete = resolver->catalogue->is_complete;

	op_each (kind, &resolver->catalogue->kinds) {
		struct op_encoding encoding;

		if (!op_descriptions_find(&kind->events, name)) {
			if (!is_complete)
				return op_fail(err, "the whole catalogue is needed");
			continue;
		}
		if (encode_on_kind(resolver, kind, name, &encoding, err) < 0) {
			if (!is_complete)
				return -1;
			continue;
		}
		op_encodings_add(encodings, &encoding);
		if (encoding.scope == OP_ALL_CORES)
			break;
	}
	return encodings->count ? 0 : -1;
}

/* Resolves perf's NAME.MASK form. */
static int resolve_dotted(const struct resolver *resolver, struct op_error *err)
{
	const char *head = resolver->request->head;
	auto_free char *name = op_strndup(head, strcspn(head, "."));
	auto_words struct op_words words = { 0 };
	struct op_event_request request = *resolver->request;
	const struct resolver undotted = { resolver->catalogue, &request, resolver->event };

	if (!head[strlen(name)] || !op_catalogue_find(resolver->catalogue, name))
		return op_catalogue_refuse_name(resolver->catalogue, head, err);
	op_words_add(&words, head + strlen(name) + 1);
	op_each (word, &request.words)
		op_words_add(&words, *word);
	request.words = words;
	return resolve_listed(&undotted, name, err);
}

static int refuse_masks(const struct op_event_request *request, struct op_error *err)
{
	if (request->mask)
		return op_fail(err, "this form takes no unit mask; make it a part of the code");
	if (request->words.count)
		return op_fail(err, "\"%s\" is not a modifier; those are u, k, p, pp, ppp and P",
			       request->words.items[0]);
	return 0;
}

static void describe_unlisted(struct op_event *event, const char *name, const char *description)
{
	op_replace_string(&event->name, name);
	if (!event->description)
		event->description = op_strdup(description);
}

static bool is_raw(const char *head, uint64_t *code)
{
	const char *digits = head + 1;

	if (*head != 'r' && *head != 'R')
		return false;
	if (strncasecmp(digits, "0x", 2) == 0)
		digits += 2;
	errno = 0;
	*code = strtoull(digits, NULL, 16);
	return *digits && !digits[strspn(digits, HEX_DIGITS)] && !errno;
}

static int resolve_raw(const struct resolver *resolver, uint64_t code, struct op_error *err)
{
	op_each (kind, &resolver->catalogue->kinds) {
		struct op_encoding encoding = op_encoding_on_pmu(resolver->catalogue, &kind->pmu);

		encoding.config[0] = code;
		op_encodings_add(&resolver->event->setup.encodings, &encoding);
		resolver->event->setup.may_count_nothing |= op_core_lacks(kind, &encoding);
	}
	describe_unlisted(resolver->event, resolver->request->head, "A raw event code");
	return refuse_masks(resolver->request, err);
}

static void read_unit(const struct op_pmu *pmu, const char *name, struct op_event_setup *setup)
{
	auto_free char *unit = op_pmu_read_event(pmu, name, ".unit");
	auto_free char *scale = op_pmu_read_event(pmu, name, ".scale");

	op_replace_string(&setup->unit, unit ?: scale ? "units" : NULL);
	if (setup->unit)
		setup->scale = scale ? strtod(scale, NULL) : 1;
}

/* Applies a term without "=": a sysfs event, a one-bit format term, or a catalogue event. */
static int apply_word(const struct resolver *resolver, const struct op_pmu *pmu,
		      const struct op_core_kind *kind, const struct op_words *terms,
		      const char *word, struct op_encoding *encoding, struct op_error *err)
{
	auto_words struct op_words names = { 0 };
	op_auto(op_nearest_deinit) struct op_nearest nearest = { .wanted = word };

	op_pmu_list_events(pmu, &names);
	op_each (name, &names) {
		op_nearest_offer(&nearest, *name);
		if (!op_event_names_match(*name, word))
			continue;
		read_unit(pmu, *name, &resolver->event->setup);
		if (kind && terms->count == 1)
			resolver->event->meaning = find_meaning(kind, *name);
		return op_pmu_apply_event(pmu, *name, terms, encoding->config, err);
	}
	if (op_pmu_has_term(pmu, word))
		return op_pmu_apply_term(pmu, word, encoding->config, err);
	if (kind && word == terms->items[0] && op_descriptions_find(&kind->events, word))
		return encode_on_kind(resolver, kind, word, encoding, err);
	op_error_set(err, 0, "the PMU %s has no event or term \"%s\"", pmu->name, word);
	op_nearest_suggest(&nearest, err);
	return -1;
}

static int apply_term(const struct resolver *resolver, const struct op_pmu *pmu, const char *term,
		      struct op_encoding *encoding, struct op_error *err)
{
	const char *period = op_after_prefix(term, "period=");
	const char *frequency = op_after_prefix(term, "freq=");
	const char *label = op_after_prefix(term, "name=");

	if (period)
		return op_parse_number(period, 1, INT64_MAX, &resolver->event->period, err);
	if (frequency)
		return op_parse_number(frequency, 1, OP_SECOND, &resolver->event->frequency, err);
	if (!label)
		return op_pmu_apply_term(pmu, term, encoding->config, err);
	op_replace_string(&resolver->event->setup.label, label);
	op_replace_string(&resolver->event->description, label);
	return 0;
}

static int encode_terms(const struct resolver *resolver, const struct op_pmu *pmu,
			const struct op_core_kind *kind, const struct op_words *terms,
			struct op_error *err)
{
	struct op_encoding encoding = op_encoding_on_pmu(resolver->catalogue, pmu);

	/* Apply named events first, so that TERM=VALUE overrides them in any order. */
	op_each (term, terms) {
		if (!strchr(*term, '=') &&
		    apply_word(resolver, pmu, kind, terms, *term, &encoding, err) < 0)
			return -1;
	}
	op_each (term, terms) {
		if (strchr(*term, '=') && apply_term(resolver, pmu, *term, &encoding, err) < 0)
			return -1;
	}
	op_encodings_add(&resolver->event->setup.encodings, &encoding);
	return 0;
}

static int refuse_pmu(const struct op_catalogue *catalogue, const char *name, struct op_error *err)
{
	op_auto(op_nearest_deinit) struct op_nearest nearest = { .wanted = name };

	op_each (pmu, &catalogue->pmus)
		op_nearest_offer(&nearest, pmu->name);
	op_error_set(err, 0, "there is no PMU \"%s\"", name);
	op_nearest_suggest(&nearest, err);
	op_error_append(err, "; /sys/bus/event_source/devices lists them");
	return -1;
}

/* Resolves the PMU/TERMS/ form. "cpu" means every core PMU, whatever its name in sysfs. */
static int resolve_terms(const struct resolver *resolver, struct op_error *err)
{
	const struct op_catalogue *catalogue = resolver->catalogue;
	auto_free char *head = op_strdup(resolver->request->head);
	auto_words struct op_words terms = { 0 };
	char *rest = head;
	const char *name = strsep(&rest, "/");
	struct op_event *event = resolver->event;

	if (refuse_masks(resolver->request, err) < 0)
		return -1;
	op_words_add_list(&terms, strsep(&rest, "/"));
	op_each (kind, &catalogue->kinds) {
		if ((strcasecmp(name, "cpu") == 0 || strcasecmp(name, kind->pmu.name) == 0) &&
		    encode_terms(resolver, &kind->pmu, kind, &terms, err) < 0)
			return -1;
	}
	op_each (pmu, &catalogue->pmus) {
		if (pmu->role != OP_PMU_CORE && strcasecmp(name, pmu->name) == 0 &&
		    encode_terms(resolver, pmu, NULL, &terms, err) < 0)
			return -1;
	}
	if (!event->setup.encodings.count)
		return refuse_pmu(catalogue, name, err);
	describe_unlisted(event, resolver->request->head, "An event in its PMU's own terms");
	return 0;
}

static const struct op_core_kind *find_kind(const struct op_catalogue *catalogue, const char *table)
{
	op_each (kind, &catalogue->kinds) {
		if (kind->uses_libpfm && kind->libpfm_name &&
		    strcasecmp(kind->libpfm_name, table) == 0)
			return kind;
	}
	return NULL;
}

/* Resolves libpfm4's PMU::NAME form, which can also name non-core PMUs. */
static int resolve_qualified(const struct resolver *resolver, struct op_error *err)
{
	const struct op_catalogue *catalogue = resolver->catalogue;
	const struct op_event_request *request = resolver->request;
	struct op_event *event = resolver->event;
	struct op_encoding found = { 0 };
	auto_buffer struct op_buffer text = { 0 };

	op_buffer_printf(&text, "%s", request->head);
	op_each (word, &request->words)
		op_buffer_printf(&text, ":%s", *word);
	describe_unlisted(event, op_buffer_text(&text), "An event from libpfm4");
	if (request->mask)
		return op_fail(err, "this form takes its unit masks by name");
	if (op_libpfm_encode(event->name, &found, err) < 0)
		return -1;

	auto_free char *table = op_strndup(request->head, strcspn(request->head, ":"));
	const struct op_core_kind *kind = find_kind(catalogue, table);

	if (!kind && !(catalogue->is_this_machine && op_libpfm_detects(table)))
		return op_fail(err, "%s is a PMU of another CPU; leave \"%s::\" out", table, table);

	struct op_encoding encoding = found;

	op_each (pmu, &catalogue->pmus) {
		if (pmu->type == found.type)
			encoding = op_encoding_on_pmu(catalogue, pmu);
	}
	if (kind)
		encoding = op_encoding_on_pmu(catalogue, &kind->pmu);
	memcpy(encoding.config, found.config, sizeof(found.config));
	op_encodings_add(&event->setup.encodings, &encoding);
	return 0;
}

static int resolve_by_form(const struct resolver *resolver, struct op_error *err)
{
	const char *head = resolver->request->head;
	uint64_t code;

	if (strchr(head, '/'))
		return resolve_terms(resolver, err);
	if (strchr(head, ':'))
		return resolve_qualified(resolver, err);
	if (op_catalogue_find(resolver->catalogue, head))
		return resolve_listed(resolver, head, err);
	return is_raw(head, &code) ? resolve_raw(resolver, code, err) :
				     resolve_dotted(resolver, err);
}

int op_event_resolve(const struct op_catalogue *catalogue, const struct op_event_request *request,
		     struct op_event *event, struct op_error *err)
{
	const struct resolver resolver = { catalogue, request, event };
	const struct op_encodings *encodings = &event->setup.encodings;

	if (resolve_by_form(&resolver, err) < 0)
		return -1;
	op_event_take_first_encoding(event);
	op_each (cpu, &catalogue->online)
		event->setup.misses_cores |= encodings->items[0].scope == OP_SOME_CORES &&
					     !op_encoding_for_cpu(encodings, *cpu);
	return 0;
}
