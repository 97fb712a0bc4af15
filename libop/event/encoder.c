#include "libop/event/encoder.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "libop/event/libpfm.h"

/* PERF_PMU_TYPE_SHIFT, which is missing from headers before Linux 5.13. */
enum { PMU_TYPE_SHIFT = 32 };

static bool serves_all_cpus(const struct op_catalogue *catalogue, const struct op_pmu *pmu)
{
	op_each (cpu, &catalogue->online) {
		if (pmu->cpus.count && !op_cpu_list_contains(&pmu->cpus, *cpu))
			return false;
	}
	return catalogue->kinds.count == 1;
}

struct op_encoding op_encoding_on_pmu(const struct op_catalogue *catalogue,
				      const struct op_pmu *pmu)
{
	struct op_encoding encoding = { .type = pmu->type };

	if (pmu->role == OP_PMU_OTHER)
		return encoding;
	if (pmu->role == OP_PMU_CORE && serves_all_cpus(catalogue, pmu))
		return (struct op_encoding){ .type = PERF_TYPE_RAW };
	encoding.scope = pmu->role == OP_PMU_CORE ? OP_SOME_CORES : OP_UNCORE;
	encoding.cpus = pmu->cpus;
	memcpy(encoding.pmu, pmu->name, sizeof(encoding.pmu));
	return encoding;
}

/*
 * On a machine with several core PMUs, prefer the PMU's own sysfs event: before Linux 6.6, ARM's
 * drivers do not accept a PMU type in the config of a generic event.
 */
static void encode_generic(const struct op_core_kind *kind,
			   const struct op_event_description *event, struct op_encoding *encoding)
{
	auto_words struct op_words names = { 0 };
	struct op_error ignored;

	if (event->type == PERF_TYPE_SOFTWARE || encoding->scope == OP_ALL_CORES) {
		*encoding = (struct op_encoding){ event->type, .config = { event->code } };
		return;
	}
	op_pmu_list_events(&kind->pmu, &names);
	op_each (name, &names) {
		if (op_description_spelling(event, *name) &&
		    op_pmu_apply_event(&kind->pmu, *name, &(struct op_words){ 0 }, encoding->config,
				       &ignored) == 0)
			return;
	}
	encoding->type = event->type;
	encoding->config[0] = (uint64_t)kind->pmu.type << PMU_TYPE_SHIFT | event->code;
}

static int encode_code(const struct op_pmu *pmu, uint64_t code, const struct op_mask_choice *choice,
		       uint64_t *config, struct op_error *err)
{
	const struct {
		const char *name;
		uint64_t value;
	} terms[] = {
		{ "umask", choice->value },	      { "edge", choice->flags.edge },
		{ "inv", choice->flags.invert },      { "any", choice->flags.any_thread },
		{ "cmask", choice->flags.threshold },
	};

	if (op_pmu_set_term(pmu, pmu->format == OP_FORMAT_PLAIN ? "config" : "event", code, config,
			    err) < 0)
		return -1;
	for (size_t i = 0; i < OP_COUNT_OF(terms); i++) {
		if (terms[i].value &&
		    op_pmu_set_term(pmu, terms[i].name, terms[i].value, config, err) < 0)
			return -1;
	}
	return 0;
}

static int encode_terms(const struct op_pmu *pmu, const char *list, uint64_t *config,
			struct op_error *err)
{
	auto_words struct op_words terms = { 0 };

	op_words_add_list(&terms, list);
	op_each (term, &terms) {
		if (op_pmu_apply_term(pmu, *term, config, err) < 0)
			return -1;
	}
	return 0;
}

static int encode_for_pmu(const struct op_pmu *pmu, const struct op_event_description *event,
			  const struct op_mask_choice *choice, uint64_t *config,
			  struct op_error *err)
{
	if (event->origin == OP_FROM_SYSFS)
		return op_pmu_apply_event(pmu, event->name, &choice->modifiers, config, err);
	if (event->origin == OP_FROM_VENDOR)
		return encode_terms(pmu, event->terms, config, err);
	return encode_code(pmu, event->code, choice, config, err);
}

static int refuse_word(const struct op_event_description *event, const char *modifier,
		       struct op_error *err)
{
	op_error_set(err, 0, "\"%.*s\" is neither a unit mask of %s nor a modifier",
		     (int)strcspn(modifier, "="), modifier, event->name);
	op_masks_offer(event, err);
	return -1;
}

/* Accepts the sysfs format names, such as "cmask", and libpfm4's letters for them. */
static int apply_modifier(const struct op_pmu *pmu, const struct op_event_description *event,
			  const char *modifier, uint64_t *config, struct op_error *err)
{
	static const char *const letters[][2] = {
		{ "c", "cmask" }, { "e", "edge" }, { "i", "inv" }, { "t", "any" }
	};
	auto_free char *term = op_strndup(modifier, strcspn(modifier, "="));

	for (size_t i = 0; i < OP_COUNT_OF(letters); i++) {
		if (strcasecmp(term, letters[i][0]) == 0)
			op_replace_string(&term, letters[i][1]);
	}
	if (!op_pmu_has_term(pmu, term))
		return refuse_word(event, modifier, err);

	auto_free char *text = op_format("%s%s", term, strchr(modifier, '='));

	return op_pmu_apply_term(pmu, text, config, err);
}

static int encode_with_libpfm(const struct op_event_description *event,
			      const struct op_mask_choice *choice, struct op_encoding *encoding,
			      struct op_error *err)
{
	auto_buffer struct op_buffer text = { 0 };
	uint32_t type = encoding->type;

	op_buffer_printf(&text, "%s", event->libpfm_name);
	op_each (name, &choice->names)
		op_buffer_printf(&text, ":%s", *name);
	if (!choice->names.count && !choice->is_default)
		op_buffer_printf(&text, ":0x%" PRIx64, choice->value);
	op_each (modifier, &choice->modifiers)
		op_buffer_printf(&text, ":%s", *modifier);
	if (op_libpfm_encode(op_buffer_text(&text), encoding, err) < 0) {
		op_masks_offer(event, err);
		return -1;
	}
	encoding->type = type;
	return 0;
}

int op_encode_listed(const struct op_catalogue *catalogue, const struct op_core_kind *kind,
		     const struct op_event_description *event, const struct op_mask_choice *choice,
		     struct op_encoding *encoding, struct op_error *err)
{
	const struct op_pmu *pmu = &kind->pmu;

	*encoding = op_encoding_on_pmu(catalogue, pmu);
	if (event->extension)
		return op_fail(err,
			       "it belongs to OProfile's %s extension; use that PMU, as in %s//",
			       event->extension, event->extension);
	if (choice->needs_libpfm)
		return encode_with_libpfm(event, choice, encoding, err);
	if (op_description_is_generic(event)) {
		encode_generic(kind, event, encoding);
		return choice->modifiers.count ?
			       refuse_word(event, choice->modifiers.items[0], err) :
			       0;
	}
	if (encode_for_pmu(pmu, event, choice, encoding->config, err) < 0)
		return -1;
	op_each (modifier, &choice->modifiers) {
		if (apply_modifier(pmu, event, *modifier, encoding->config, err) < 0)
			return -1;
	}
	return 0;
}

bool op_core_lacks(const struct op_core_kind *kind, const struct op_encoding *encoding)
{
	/* sysfs lists each common event in this range that the PMU implements, except CHAIN. */
	enum { FIRST_LISTED = 0x01, CHAIN = 0x1e, LAST_LISTED = 0x2f };
	const struct op_pmu *pmu = &kind->pmu;
	auto_words struct op_words names = { 0 };
	uint64_t code = encoding->config[0];

	if ((!op_after_prefix(pmu->name, "armv8") && !op_after_prefix(pmu->name, "armv9")) ||
	    (encoding->type != PERF_TYPE_RAW && encoding->type != pmu->type) ||
	    code < FIRST_LISTED || code > LAST_LISTED || code == CHAIN)
		return false;
	op_pmu_list_events(pmu, &names);
	op_each (name, &names) {
		uint64_t config[OP_CONFIG_WORDS] = { 0 };
		struct op_error ignored;

		if (op_pmu_apply_event(pmu, *name, &(struct op_words){ 0 }, config, &ignored) ==
			    0 &&
		    config[0] == code)
			return false;
	}
	return names.count;
}
