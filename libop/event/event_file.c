#include "libop/event/event_file.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "libop/event/mask_file.h"
#include "libutil/units.h"

#define INCLUDE "include:"
#define EVENTS_FILE "events"
#define MASKS_FILE "unit_masks"

enum { MAX_INCLUDE_DEPTH = 16, LAST_BIT = 31 };

struct listed_name {
	uint64_t key; /* the name's id in the string pool */
	size_t number; /* its index in the events, plus one */
};

struct loader {
	const struct op_event_tree *tree;
	struct op_string_pool *strings;
	struct op_descriptions *events;
	struct op_words *remarks;
	struct op_mask_sets mask_sets;
	OP_TABLE(struct listed_name) names;
	struct op_words finished; /* real paths of the files that have been read completely */
	struct op_words open; /* the chain of includes being read */
};

/* The context of the line handlers while one file is read. */
struct reading {
	struct loader *loader;
	const char *root;
};

struct event_line {
	struct loader *loader;
	struct op_event_description event;
	bool has_code;
};

enum {
	TAG_EVENT,
	TAG_NAME,
	TAG_COUNTERS,
	TAG_MASKS,
	TAG_MINIMUM,
	TAG_FILTER,
	TAG_EXTENSION,
	TAG_ALIAS,
	TAG_MISSES_OF,
	TAG_PMU,
};

static const char *const tags[] = { "event", "name",  "counters",  "um",  "minimum", "filter",
				    "ext",   "alias", "misses-of", "pmu", NULL };

static int parse_decimal(const char *text, uint64_t max, uint64_t *value, struct op_error *err)
{
	while (text[0] == '0' && text[1] >= '0' && text[1] <= '9')
		text++;
	return op_parse_number(text, 0, max, value, err);
}

static int parse_bits(const char *list, uint32_t *bits, struct op_error *err)
{
	auto_words struct op_words numbers = { 0 };
	uint64_t bit;

	op_words_add_list(&numbers, list);
	op_each (number, &numbers) {
		if (parse_decimal(*number, LAST_BIT, &bit, err) < 0)
			return -1;
		*bits |= UINT32_C(1) << bit;
	}
	return 0;
}

static int parse_name(struct loader *loader, const char *text, const char **name,
		      struct op_error *err)
{
	if (strpbrk(text, ":,/"))
		return op_fail(err,
			       "\"%s\" could not be asked for; leave out \":\", \",\" and \"/\"",
			       text);
	*name = op_string_pool_keep(loader->strings, text);
	return 0;
}

static int parse_aliases(struct event_line *line, const char *list, struct op_error *err)
{
	auto_words struct op_words aliases = { 0 };

	op_words_add_list(&aliases, list);
	op_each (alias, &aliases) {
		if (parse_name(line->loader, *alias, op_vector_add(&line->event.aliases), err) < 0)
			return -1;
	}
	return 0;
}

static int parse_pmu(const char *name, uint32_t *type, struct op_error *err)
{
	static const char *const pmus[] = { "hardware", "software", "cache", NULL };
	static const uint32_t types[] = { PERF_TYPE_HARDWARE, PERF_TYPE_SOFTWARE,
					  PERF_TYPE_HW_CACHE };
	int pmu = op_parse_choice(name, pmus, err);

	if (pmu < 0)
		return -1;
	*type = types[pmu];
	return 0;
}

static int take_tag(void *context, int tag, char *value, struct op_error *err)
{
	struct event_line *line = context;
	struct op_event_description *event = &line->event;

	switch (tag) {
	case TAG_EVENT:
		if (line->has_code)
			return op_fail(err,
				       "it is given twice; put each event on a line of its own");
		line->has_code = true;
		return op_parse_code(value, &event->code, err);
	case TAG_NAME:
		return parse_name(line->loader, value, &event->name, err);
	case TAG_COUNTERS:
		return strcasecmp(value, "cpuid") == 0 ? 0 :
							 parse_bits(value, &event->counters, err);
	case TAG_MASKS:
		return op_mask_sets_combine(&line->loader->mask_sets, value, &event->masks, err);
	case TAG_MINIMUM:
		return parse_decimal(value, INT64_MAX, &event->minimum, err);
	case TAG_FILTER:
		return parse_bits(value, &event->absence_bits, err);
	case TAG_EXTENSION:
		return parse_name(line->loader, value, &event->extension, err);
	case TAG_ALIAS:
		return parse_aliases(line, value, err);
	case TAG_MISSES_OF:
		return parse_name(line->loader, value, &event->misses_of, err);
	default:
		return parse_pmu(value, &event->type, err);
	}
}

static bool has_mask(const struct op_mask_set *masks, const struct op_unit_mask *wanted)
{
	op_each (mask, masks) {
		if (mask->value == wanted->value && mask->name == wanted->name)
			return true;
	}
	return false;
}

static void fold_repeat(struct loader *loader, struct op_event_description *first,
			const struct op_event_description *repeat)
{
	if (first->code != repeat->code) {
		op_vector_push(loader->remarks,
			       op_format("the event files give %s both the code 0x%" PRIx64
					 " and 0x%" PRIx64 "; the first is used",
					 first->name, first->code, repeat->code));
		return;
	}
	first->counters =
		first->counters && repeat->counters ? first->counters | repeat->counters : 0;
	op_each (mask, &repeat->masks) {
		if (has_mask(&first->masks, mask))
			continue;
		op_vector_push(&first->masks, *mask);
		first->masks.type = OP_MAX(first->masks.type, OP_MASK_EXCLUSIVE);
	}
}

static int add_event(struct loader *loader, char *text, struct op_error *err)
{
	struct event_line line = { .loader = loader, .event.type = PERF_TYPE_RAW };
	const char *description = op_parse_tags(text, tags, take_tag, &line, err);
	op_auto(op_description_deinit) struct op_event_description event = line.event;

	if (!description)
		return -1;
	if (!event.name || !line.has_code)
		return op_fail(err, "an event needs both event:CODE and name:NAME");
	event.description = op_string_pool_keep(loader->strings, description);

	uint64_t id = op_string_pool_add(loader->strings, event.name);
	struct listed_name *listed = op_table_get(&loader->names, &id);

	if (listed->number) {
		fold_repeat(loader, &loader->events->items[listed->number - 1], &event);
		return 0;
	}
	op_vector_push(loader->events, event);
	listed->number = loader->events->count;
	event = (struct op_event_description){ 0 };
	return 0;
}

static int read_once(struct loader *loader, const char *root, const char *cpu_type,
		     const char *file, op_line_handler *handle, struct op_error *err)
{
	auto_free char *path = op_format("%s/%s/%s", root, cpu_type, file);
	auto_free char *real_path = realpath(path, NULL) ?: op_strdup(path);
	struct reading reading = { loader, root };

	if (op_words_contain(&loader->finished, real_path))
		return 0;
	if (op_words_contain(&loader->open, real_path))
		return op_fail(err, "%s includes itself", cpu_type);
	if (loader->open.count > MAX_INCLUDE_DEPTH)
		return op_fail(err, "includes go more than %d deep", MAX_INCLUDE_DEPTH);
	op_words_add(&loader->open, real_path);
	if (op_read_event_lines(path, handle, &reading, err) < 0)
		return -1;
	op_vector_push(&loader->finished, loader->open.items[--loader->open.count]);
	loader->mask_sets.takes_entries = false;
	return 0;
}

/* The user's event files may include ours, but ours include only each other. */
static const char *root_for(const struct reading *reading, const char *cpu_type, const char *file)
{
	const char *ours = reading->loader->tree->ours;

	return !op_has_event_file(reading->root, cpu_type, file) &&
			       op_has_event_file(ours, cpu_type, EVENTS_FILE) ?
		       ours :
		       reading->root;
}

static const char *included_by(char *line)
{
	return strncasecmp(line, INCLUDE, strlen(INCLUDE)) == 0 ? op_trim(line + strlen(INCLUDE)) :
								  NULL;
}

static int take_mask_line(void *context, char *line, struct op_error *err)
{
	const struct reading *reading = context;
	struct loader *loader = reading->loader;
	const char *cpu_type = included_by(line);

	if (!cpu_type)
		return op_mask_sets_add_line(&loader->mask_sets, line, loader->strings, err);

	const char *root = root_for(reading, cpu_type, MASKS_FILE);

	loader->mask_sets.takes_entries = false;
	if (!op_has_event_file(root, cpu_type, MASKS_FILE) &&
	    op_has_event_file(root, cpu_type, EVENTS_FILE))
		return 0;
	return read_once(loader, root, cpu_type, MASKS_FILE, take_mask_line, err);
}

static int read_type(struct loader *loader, const char *root, const char *cpu_type,
		     struct op_error *err);

static int take_event_line(void *context, char *line, struct op_error *err)
{
	const struct reading *reading = context;
	const char *cpu_type = included_by(line);

	if (!cpu_type)
		return add_event(reading->loader, line, err);
	return read_type(reading->loader, root_for(reading, cpu_type, EVENTS_FILE), cpu_type, err);
}

static int read_type(struct loader *loader, const char *root, const char *cpu_type,
		     struct op_error *err)
{
	if (op_has_event_file(root, cpu_type, MASKS_FILE) &&
	    read_once(loader, root, cpu_type, MASKS_FILE, take_mask_line, err) < 0)
		return -1;
	return read_once(loader, root, cpu_type, EVENTS_FILE, take_event_line, err);
}

int op_read_event_files(const struct op_event_tree *tree, const char *cpu_type,
			struct op_string_pool *strings, struct op_descriptions *events,
			struct op_words *remarks, struct op_error *err)
{
	struct loader loader = { tree, strings, events, .remarks = remarks };
	int result = read_type(&loader, op_event_tree_root_of(tree, cpu_type) ?: tree->ours,
			       cpu_type, err);

	op_mask_sets_deinit(&loader.mask_sets);
	op_table_deinit(&loader.names);
	op_words_deinit(&loader.finished);
	op_words_deinit(&loader.open);
	return result;
}
