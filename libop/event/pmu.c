#include "libop/event/pmu.h"

#include <inttypes.h>
#include <strings.h>

#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/units.h"

#define DEVICES "/sys/bus/event_source/devices"

enum { WORD_BITS = 64 };

static const char *const config_names[] = { "config", "config1", "config2", NULL };

static const struct {
	const char *term;
	const char *bits[OP_FORMAT_AMD + 1];
} built_in_terms[] = {
	{ "event", { "config:0-63", "config:0-7", "config:0-7,32-35" } },
	{ "umask", { NULL, "config:8-15", "config:8-15" } },
	{ "edge", { NULL, "config:18", "config:18" } },
	{ "any", { NULL, "config:21", NULL } },
	{ "inv", { NULL, "config:23", "config:23" } },
	{ "cmask", { NULL, "config:24-31", "config:24-31" } },
};

static bool read_cpus(struct op_pmu *pmu, const char *file)
{
	auto_free char *text = op_read_setting(pmu->directory, file);
	struct op_error ignored;

	if (text && op_cpu_list_parse(text, &pmu->cpus, &ignored) < 0)
		pmu->cpus.count = 0;
	return text;
}

/* ARM's core PMUs have a "cpus" file only since Linux 4.9, so recognise them by name too. */
static enum op_pmu_role read_role(struct op_pmu *pmu)
{
	if (read_cpus(pmu, "/cpus") || strcmp(pmu->name, "cpu") == 0 ||
	    op_after_prefix(pmu->name, "armv"))
		return OP_PMU_CORE;
	return read_cpus(pmu, "/cpumask") ? OP_PMU_UNCORE : OP_PMU_OTHER;
}

void op_pmus_read(const char *root, struct op_pmus *pmus)
{
	auto_free char *devices = op_format("%s" DEVICES, root);
	auto_words struct op_words names = { 0 };

	op_list_directory(AT_FDCWD, devices, &names);
	op_words_sort(&names);
	op_each (name, &names) {
		auto_free char *directory = op_format("%s/%s", devices, *name);
		int64_t type = op_read_number(directory, "/type", -1);

		if (type < 0 || strlen(*name) >= OP_PMU_NAME_SIZE)
			continue;

		struct op_pmu *pmu = op_vector_add(pmus);

		snprintf(pmu->name, sizeof(pmu->name), "%s", *name);
		pmu->directory = op_take(&directory);
		pmu->type = (uint32_t)type;
		pmu->role = read_role(pmu);
	}
}

void op_pmus_deinit(struct op_pmus *pmus)
{
	op_each (pmu, pmus) {
		free(pmu->directory);
		op_vector_deinit(&pmu->cpus);
	}
	op_vector_deinit(pmus);
}

static void list_files(const struct op_pmu *pmu, const char *subdirectory, struct op_words *names)
{
	auto_free char *path = op_format("%s/%s", pmu->directory ?: "", subdirectory);

	if (pmu->directory)
		op_list_directory(AT_FDCWD, path, names);
	op_words_sort(names);
}

void op_pmu_list_events(const struct op_pmu *pmu, struct op_words *names)
{
	auto_words struct op_words files = { 0 };

	list_files(pmu, "events", &files);
	op_each (file, &files) {
		if (!strchr(*file, '.'))
			op_words_add(names, *file);
	}
}

char *op_pmu_read_event(const struct op_pmu *pmu, const char *name, const char *suffix)
{
	auto_free char *path = op_format("/events/%s%s", name, suffix);

	return pmu->directory ? op_read_setting(pmu->directory, path) : NULL;
}

static void list_terms(const struct op_pmu *pmu, struct op_words *terms)
{
	list_files(pmu, "format", terms);
	if (terms->count || pmu->role != OP_PMU_CORE)
		return;
	for (size_t i = 0; i < OP_COUNT_OF(built_in_terms); i++) {
		if (built_in_terms[i].bits[pmu->format])
			op_words_add(terms, built_in_terms[i].term);
	}
}

/* Returns the term's format, such as "config:0-7,32-35", or NULL. The caller frees it. */
static char *find_bits(const struct op_pmu *pmu, const char *term)
{
	auto_words struct op_words files = { 0 };

	for (size_t word = 0; config_names[word]; word++) {
		if (strcasecmp(term, config_names[word]) == 0)
			return op_format("%s:0-63", config_names[word]);
	}
	list_files(pmu, "format", &files);
	op_each (file, &files) {
		auto_free char *path = op_format("/format/%s", *file);

		if (strcasecmp(*file, term) == 0)
			return op_read_setting(pmu->directory, path);
	}
	if (files.count || pmu->role != OP_PMU_CORE)
		return NULL;
	for (size_t i = 0; i < OP_COUNT_OF(built_in_terms); i++) {
		const char *bits = built_in_terms[i].bits[pmu->format];

		if (bits && strcasecmp(term, built_in_terms[i].term) == 0)
			return op_strdup(bits);
	}
	return NULL;
}

bool op_pmu_has_term(const struct op_pmu *pmu, const char *term)
{
	auto_free char *bits = find_bits(pmu, term);

	return bits;
}

static int refuse_term(const struct op_pmu *pmu, const char *term, struct op_error *err)
{
	auto_words struct op_words terms = { 0 };

	list_terms(pmu, &terms);
	op_words_add(&terms, "config");

	auto_free char *choices = op_words_join(&terms, ", ");

	return op_fail(err, "the PMU %s has no \"%s\"; it takes %s", pmu->name, term, choices);
}

int op_pmu_set_term(const struct op_pmu *pmu, const char *term, uint64_t value,
		    uint64_t config[OP_CONFIG_WORDS], struct op_error *err)
{
	auto_free char *format = find_bits(pmu, term);
	auto_vector struct op_cpu_list bits = { 0 }; /* same syntax as a CPU list */
	char *ranges = format;
	uint64_t rest = value;

	if (!format)
		return refuse_term(pmu, term, err);

	int word = op_parse_choice(strsep(&ranges, ":"), config_names, err);

	if (word < 0 || op_cpu_list_parse(ranges ?: "", &bits, err) < 0)
		return op_fail(err, "the format of %s's \"%s\" is not supported", pmu->name, term);
	op_each (bit, &bits) {
		uint64_t place = *bit < WORD_BITS ? UINT64_C(1) << *bit : 0;

		config[word] = rest & 1 ? config[word] | place : config[word] & ~place;
		rest >>= 1;
	}
	if (rest)
		return op_fail(err, "0x%" PRIx64 " does not fit the %zu bits of %s's \"%s\"", value,
			       bits.count, pmu->name, term);
	return 0;
}

int op_pmu_apply_term(const struct op_pmu *pmu, const char *text, uint64_t config[OP_CONFIG_WORDS],
		      struct op_error *err)
{
	auto_free char *copy = op_strdup(text);
	char *value_text = copy;
	const char *term = op_trim(strsep(&value_text, "="));
	uint64_t value = 1;

	if (value_text && op_parse_number(op_trim(value_text), 0, UINT64_MAX, &value, err) < 0)
		return op_fail_within(err, "%s", term);
	return op_pmu_set_term(pmu, term, value, config, err);
}

static bool is_given(const struct op_words *given, const char *term, size_t length)
{
	op_each (text, given) {
		if (strncasecmp(*text, term, length) == 0)
			return true;
	}
	return false;
}

int op_pmu_apply_event(const struct op_pmu *pmu, const char *name, const struct op_words *given,
		       uint64_t config[OP_CONFIG_WORDS], struct op_error *err)
{
	auto_free char *text = op_pmu_read_event(pmu, name, "");
	auto_words struct op_words terms = { 0 };

	if (!text)
		return op_fail(err, "the PMU %s has no event %s", pmu->name, name);
	op_words_add_list(&terms, text);
	op_each (term, &terms) {
		int known_part = (int)strlen(*term) - 1;

		if (!op_has_suffix(*term, "=?")) {
			if (op_pmu_apply_term(pmu, *term, config, err) < 0)
				return -1;
		} else if (!is_given(given, *term, (size_t)known_part)) {
			return op_fail(err, "it needs a value; write %s/%s,%.*sNUMBER/", pmu->name,
				       name, known_part, *term);
		}
	}
	return 0;
}
