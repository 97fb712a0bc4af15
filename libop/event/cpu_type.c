#include "libop/event/cpu_type.h"

#include <ctype.h>
#include <strings.h>

#include "libutil/units.h"

#define TABLE_FILE "cpus"

enum { MAX_COUNTERS = 32 };

static const struct op_cpu_type generic_type = {
	.directory = OP_GENERIC_CPU_TYPE,
	.name = "Generic CPU",
	.id = OP_NO_TYPE_ID,
	.old_id = OP_NO_TYPE_ID,
	.default_event = "cycles",
};

enum {
	TAG_TYPE,
	TAG_DEFAULT,
	TAG_LIBPFM,
	TAG_ARCHITECTURE,
	TAG_VENDOR,
	TAG_FAMILY,
	TAG_MODEL,
	TAG_PMU,
	TAG_ID,
	TAG_OLD_ID,
	TAG_COUNTERS,
	TAG_DEFAULT_MASK,
};

static const char *const tags[] = { "type",	"default",	"libpfm", "arch", "vendor",
				    "family",	"model",	"pmu",	  "id",	  "old-id",
				    "counters", "default-mask", NULL };

/* Parses "7", "0x10-0x1f", or an open-ended range such as "0x16-". */
static int parse_range(char *text, uint64_t *first, uint64_t *last, struct op_error *err)
{
	const char *first_text = strsep(&text, "-");

	if (op_parse_number(first_text, 0, UINT32_MAX, first, err) < 0)
		return -1;
	*last = text ? UINT32_MAX : *first;
	return text && *text ? op_parse_number(text, *first, UINT32_MAX, last, err) : 0;
}

/* 1 if the number is in the list, 0 if not, or -1 and an error. */
static int search_ranges(const char *list, uint64_t number, struct op_error *err)
{
	auto_words struct op_words ranges = { 0 };
	bool found = false;

	op_words_add_list(&ranges, list);
	op_each (range, &ranges) {
		uint64_t first;
		uint64_t last;

		if (parse_range(*range, &first, &last, err) < 0)
			return -1;
		found |= number >= first && number <= last;
	}
	return found;
}

static int take_number(struct op_cpu_type *type, int tag, const char *value, struct op_error *err)
{
	uint64_t number;

	if (op_parse_number(value, 0, tag == TAG_COUNTERS ? MAX_COUNTERS : INT32_MAX, &number,
			    err) < 0)
		return -1;
	if (tag == TAG_ID)
		type->id = (int)number;
	else if (tag == TAG_OLD_ID)
		type->old_id = (int)number;
	else if (tag == TAG_COUNTERS)
		type->counters = (unsigned)number;
	else
		type->default_mask = number;
	return 0;
}

static int take_tag(void *context, int tag, char *value, struct op_error *err)
{
	struct op_cpu_types *types = context;
	struct op_cpu_rule *rule = &types->items[types->count - 1];
	const char **texts[] = {
		[TAG_TYPE] = &rule->type.directory,
		[TAG_DEFAULT] = &rule->type.default_event,
		[TAG_LIBPFM] = &rule->type.libpfm_name,
		[TAG_ARCHITECTURE] = &rule->architecture,
		[TAG_VENDOR] = &rule->vendors,
		[TAG_FAMILY] = &rule->families,
		[TAG_MODEL] = &rule->models,
		[TAG_PMU] = &rule->pmu,
	};

	if ((size_t)tag >= OP_COUNT_OF(texts))
		return take_number(&rule->type, tag, value, err);
	*texts[tag] = op_string_pool_keep(&types->strings, value);
	return (tag == TAG_FAMILY || tag == TAG_MODEL) && search_ranges(value, 0, err) < 0 ? -1 : 0;
}

static int take_line(void *context, char *line, struct op_error *err)
{
	struct op_cpu_types *types = context;
	struct op_cpu_type *type = &op_vector_add(types)->type;

	*type = generic_type;
	type->directory = NULL;

	const char *name = op_parse_tags(line, tags, take_tag, types, err);

	if (!name)
		return -1;
	if (!type->directory)
		return op_fail(err, "a CPU needs type:ARCH/CPU");
	type->name = *name ? op_string_pool_keep(&types->strings, name) : type->directory;
	return 0;
}

int op_cpu_types_load(struct op_cpu_types *types, const struct op_event_tree *tree,
		      struct op_error *err)
{
	const char *roots[] = { tree->users, tree->ours };

	for (size_t i = 0; i < OP_COUNT_OF(roots); i++) {
		auto_free char *path = op_format("%s/" TABLE_FILE, roots[i] ?: "");

		if (roots[i] && access(path, F_OK) == 0 &&
		    op_read_event_lines(path, take_line, types, err) < 0)
			return -1;
	}
	return 0;
}

void op_cpu_types_deinit(struct op_cpu_types *types)
{
	op_string_pool_deinit(&types->strings);
	op_vector_deinit(types);
}

const struct op_cpu_type *op_cpu_type_by_directory(const struct op_cpu_types *types,
						   const char *directory)
{
	const struct op_cpu_type *found = NULL;

	/* A type may have several lines. The one with a name defines it; the rest add CPUs. */
	op_each (rule, types) {
		if (strcasecmp(rule->type.directory, directory) != 0)
			continue;
		if (rule->type.name != rule->type.directory)
			return &rule->type;
		found = found ?: &rule->type;
	}
	return strcasecmp(directory, OP_GENERIC_CPU_TYPE) == 0 ? &generic_type : found;
}

const struct op_cpu_type *op_cpu_type_by_id(const struct op_cpu_types *types, int id, bool is_old)
{
	op_each (rule, types) {
		if (id != OP_NO_TYPE_ID && id == (is_old ? rule->type.old_id : rule->type.id))
			return &rule->type;
	}
	return NULL;
}

static bool allows_number(const char *list, uint64_t number)
{
	struct op_error ignored;

	return !list || search_ranges(list, number, &ignored) > 0;
}

static bool allows_vendor(const char *list, const char *vendor)
{
	auto_words struct op_words vendors = { 0 };

	if (!list || isdigit((unsigned char)*vendor))
		return allows_number(list, strtoull(vendor, NULL, 0));
	op_words_add_list(&vendors, list);
	op_each (allowed, &vendors) {
		if (strcasecmp(*allowed, vendor) == 0)
			return true;
	}
	return false;
}

static bool matches(const struct op_cpu_rule *rule, const struct op_cpu_id *id)
{
	return rule->architecture && strcasecmp(rule->architecture, id->architecture) == 0 &&
	       allows_vendor(rule->vendors, id->vendor) &&
	       allows_number(rule->families, id->family) && allows_number(rule->models, id->model);
}

const struct op_cpu_type *op_cpu_type_of(const struct op_cpu_types *types,
					 const struct op_cpu_id *id)
{
	op_each (rule, types) {
		if (matches(rule, id))
			return op_cpu_type_by_directory(types, rule->type.directory);
	}
	return &generic_type;
}

const char *op_cpu_type_libpfm_table(const struct op_cpu_types *types, const struct op_cpu_id *id,
				     const char *pmu)
{
	op_each (rule, types) {
		if (rule->pmu && strcmp(rule->pmu, pmu) == 0 && matches(rule, id))
			return rule->type.libpfm_name;
	}
	return NULL;
}

const char *op_cpu_type_files(const struct op_cpu_types *types, const struct op_event_tree *tree,
			      const struct op_cpu_id *id)
{
	op_each (rule, types) {
		if (matches(rule, id) && op_event_tree_root_of(tree, rule->type.directory))
			return rule->type.directory;
	}
	return OP_GENERIC_CPU_TYPE;
}

struct op_cpu_id op_cpu_type_example(const struct op_cpu_types *types,
				     const struct op_cpu_type *type)
{
	struct op_cpu_id id = { 0 };

	op_each (rule, types) {
		if (!rule->architecture || strcmp(rule->type.directory, type->directory) != 0)
			continue;

		const char *vendors = rule->vendors ?: "";

		snprintf(id.architecture, sizeof(id.architecture), "%s", rule->architecture);
		snprintf(id.vendor, sizeof(id.vendor), "%.*s", (int)strcspn(vendors, ","), vendors);
		id.family = strtoull(rule->families ?: "", NULL, 0);
		id.model = strtoull(rule->models ?: "", NULL, 0);
		break;
	}
	return id;
}
