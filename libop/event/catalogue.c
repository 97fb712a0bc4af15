#include "libop/event/catalogue.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "libop/event/event.h"
#include "libutil/file.h"
#include "libutil/units.h"

enum { MAX_INCLUDE_DEPTH = 16, LIST_WIDTH = 99, LIST_INDENT = 8 };
#define MAX_FILE_SIZE (4 * OP_MIB)

struct loader {
	struct op_catalogue *catalogue;
	const char *root;
	struct op_words finished; /* CPU types read to the end */
	struct op_words open; /* the chain of includes being read */
};

static void description_deinit(struct op_event_description *event)
{
	free(event->name);
	free(event->description);
	op_words_deinit(&event->aliases);
}

void op_catalogue_deinit(struct op_catalogue *catalogue)
{
	op_each (event, catalogue)
		description_deinit(event);
	op_vector_deinit(catalogue);
}

static int parse_tag(char *word, struct op_event_description *event, struct op_error *err)
{
	static const char *const pmus[] = { "hardware", "software", NULL };
	static const uint32_t types[] = { PERF_TYPE_HARDWARE, PERF_TYPE_SOFTWARE };
	static const char *const tags[] = { "event", "name", "alias", "minimum", "pmu", NULL };
	enum { TAG_EVENT, TAG_NAME, TAG_ALIAS, TAG_MINIMUM, TAG_PMU };
	char *value = strchr(word, ':');

	if (!value || !value[1])
		return op_fail(err, "\"%s\" is not TAG:VALUE; a lone \":\" starts the description",
			       word);
	*value++ = '\0';

	switch (op_parse_choice(word, tags, err)) {
	case TAG_EVENT:
		return op_parse_number(value, 0, UINT64_MAX - 1, &event->code, err);
	case TAG_NAME:
		op_replace_string(&event->name, value);
		return 0;
	case TAG_ALIAS:
		op_words_add_list(&event->aliases, value);
		return 0;
	case TAG_MINIMUM:
		return op_parse_number(value, 0, INT64_MAX, &event->minimum, err);
	case TAG_PMU: {
		int pmu = op_parse_choice(value, pmus, err);

		if (pmu < 0)
			return -1;
		event->type = types[pmu];
		return 0;
	}
	default:
		return -1;
	}
}

static int parse_event(char *line, struct op_catalogue *catalogue, struct op_error *err)
{
	struct op_event_description *event = op_vector_add(catalogue);

	event->type = PERF_TYPE_RAW;
	event->code = UINT64_MAX;
	for (char *word; (word = op_next_word(&line)) && strcmp(word, ":") != 0;) {
		if (parse_tag(word, event, err) < 0)
			return -1;
	}
	event->description = op_strdup(op_trim(line));
	if (!event->name || event->code == UINT64_MAX)
		return op_fail(err, "an event needs both event:CODE and name:NAME");
	return 0;
}

static int load_file(struct loader *loader, const char *cpu_type, struct op_error *err)
{
	auto_free char *path = op_format("%s/%s/events", loader->root, cpu_type);
	auto_buffer struct op_buffer text = { 0 };
	struct op_lines lines;

	if (op_words_contain(&loader->finished, cpu_type))
		return 0;
	if (op_words_contain(&loader->open, cpu_type) || loader->open.count > MAX_INCLUDE_DEPTH)
		return op_fail(err, "%s includes itself", cpu_type);
	if (op_read_file(AT_FDCWD, path, MAX_FILE_SIZE, &text) < 0)
		return op_fail_os(err, errno, "cannot read the event file %s", path);
	if (op_lines_init(&lines, &text, err) < 0)
		return op_fail_within(err, "%s", path);

	op_words_add(&loader->open, cpu_type);
	for (char *line; (line = op_lines_next(&lines));) {
		size_t keyword = strlen("include:");
		int result = strncasecmp(line, "include:", keyword) == 0 ?
				     load_file(loader, op_trim(line + keyword), err) :
				     parse_event(line, loader->catalogue, err);

		if (result < 0)
			return op_fail_within(err, "%s:%u", path, lines.number);
	}
	op_vector_push(&loader->finished, loader->open.items[--loader->open.count]);
	return 0;
}

int op_catalogue_load_from(struct op_catalogue *catalogue, const char *root, const char *cpu_type,
			   struct op_error *err)
{
	struct loader loader = { .catalogue = catalogue, .root = root };
	int result = load_file(&loader, cpu_type, err);

	op_words_deinit(&loader.finished);
	op_words_deinit(&loader.open);
	return result;
}

static char *find_events_directory(void)
{
	static const char *const near_program[] = { "events", "../share/" PACKAGE "/events" };
	const char *chosen = getenv("OPROFILE_EVENTS_DIR");
	auto_free char *program_directory = op_program_directory();

	if (chosen && *chosen)
		return op_strdup(chosen);
	for (size_t i = 0; i < OP_COUNT_OF(near_program); i++) {
		auto_free char *root = op_format("%s/%s", program_directory, near_program[i]);
		auto_free char *probe = op_format("%s/generic/events", root);

		if (access(probe, R_OK) == 0)
			return op_take(&root);
	}
	return op_strdup(OP_EVENTS_DIR);
}

int op_catalogue_load(struct op_catalogue *catalogue, struct op_error *err)
{
	auto_free char *root = find_events_directory();

	if (op_catalogue_load_from(catalogue, root, "generic", err) == 0)
		return 0;
	if (err->code == ENOENT)
		op_error_append(err, "; set OPROFILE_EVENTS_DIR to opscope's events directory");
	return -1;
}

/* Index 0 is the name; the aliases follow. */
static const char *spelling_at(const struct op_event_description *event, size_t index)
{
	return index ? event->aliases.items[index - 1] : event->name;
}

const struct op_event_description *op_catalogue_find(const struct op_catalogue *catalogue,
						     const char *name, const char **spelling,
						     struct op_error *err)
{
	size_t nearest_distance = strlen(name) / 3 + 2;
	const char *nearest = NULL;

	op_each (event, catalogue) {
		for (size_t i = 0; i <= event->aliases.count; i++) {
			*spelling = spelling_at(event, i);
			if (op_event_names_match(name, *spelling))
				return event;

			size_t distance = op_edit_distance(name, *spelling);

			if (distance < nearest_distance) {
				nearest_distance = distance;
				nearest = *spelling;
			}
		}
	}
	op_error_set(err, 0, "no event is called \"%s\"", name);
	if (nearest)
		op_error_append(err, " (did you mean %s?)", nearest);
	op_error_append(err, "; opcontrol --list-events shows them all");
	return NULL;
}

void op_catalogue_print(const struct op_catalogue *catalogue, const char *cpu_name, FILE *out)
{
	fprintf(out, "oprofile: available events for CPU type \"%s\"\n\n", cpu_name);
	fprintf(out, "These are the kernel's generic events. Names match in any letter case.\n\n");
	op_each (event, catalogue) {
		auto_free char *aliases = op_words_join(&event->aliases, ", ");
		auto_free char *text =
			op_format("%s%s%s (min count: %" PRIu64 ")", event->description,
				  *aliases ? "; also called " : "", aliases, event->minimum);

		op_print_escaped(out, event->name);
		fprintf(out, ": (counter: all)\n\t");
		op_print_wrapped(out, text, LIST_INDENT, LIST_INDENT, LIST_WIDTH);
	}
}
