#include "pp/query/spec.h"

#include <strings.h>

#include "libop/image/elf/module.h"
#include "libutil/path.h"
#include "libutil/units.h"
#include "libutil/when.h"
#include "pp/query/image_links.h"

enum value_kind { ONE_TEXT, NAMES, PATHS, NUMBERS, STATES, REASONS };

static const struct {
	const char *prefix;
	enum value_kind kind;
} tags[OP_TAGS] = {
	[OP_TAG_ARCHIVE] = { "archive:", ONE_TEXT },
	[OP_TAG_SESSION] = { "session:", NAMES },
	[OP_TAG_SESSION_EXCLUDE] = { "session-exclude:", NAMES },
	[OP_TAG_IMAGE] = { "image:", PATHS },
	[OP_TAG_LIB_IMAGE] = { "lib-image:", PATHS },
	[OP_TAG_IMAGE_EXCLUDE] = { "image-exclude:", PATHS },
	[OP_TAG_EVENT] = { "event:", NAMES },
	[OP_TAG_COUNT] = { "count:", NUMBERS },
	[OP_TAG_UNIT_MASK] = { "unit-mask:", NUMBERS },
	[OP_TAG_CPU] = { "cpu:", NUMBERS },
	[OP_TAG_TID] = { "tid:", NUMBERS },
	[OP_TAG_TGID] = { "tgid:", NUMBERS },
	[OP_TAG_COMM] = { "comm:", NAMES },
	[OP_TAG_THREAD] = { "thread:", NAMES },
	[OP_TAG_STATE] = { "state:", STATES },
	[OP_TAG_REASON] = { "reason:", REASONS },
	[OP_TAG_CGROUP] = { "cgroup:", NAMES },
	[OP_TAG_SINCE] = { "since:", ONE_TEXT },
	[OP_TAG_UNTIL] = { "until:", ONE_TEXT },
	[OP_TAG_MARK] = { "mark:", NAMES },
	[OP_TAG_HOST] = { "host:", NAMES },
	[OP_TAG_LABEL] = { "label:", ONE_TEXT },
	[OP_TAG_ANY_IMAGE] = { "", PATHS },
};

void op_spec_deinit(struct op_spec *spec)
{
	for (size_t tag = 0; tag < OP_TAGS; tag++)
		op_words_deinit(&spec->lists[tag]);
}

static int add_choice(struct op_words *list, const char *const names[], const char *value,
		      struct op_error *err)
{
	int choice = op_parse_choice(value, names, err);

	if (choice < 0)
		return -1;
	op_words_add(list, names[choice]);
	return 0;
}

/* Adds the other names under which the image that the user means may have been recorded. */
static void add_image_aliases(struct op_words *list, const char *path)
{
	const char *name = op_base_name(path);
	const char *suffix = op_has_suffix(path, OP_MODULE_SUFFIX) ? "" : OP_MODULE_SUFFIX;
	bool is_glob = strpbrk(path, "*?[");

	/* OProfile calls the kernel by its file's path, and a module by its bare name. */
	if (op_after_prefix(name, OP_KERNEL_IMAGE))
		op_words_add(list, OP_KERNEL_IMAGE);
	else if (!is_glob)
		op_vector_push(list, op_format("%s%s", name, suffix));

	if (!is_glob && !strchr(path, '/'))
		op_add_link_targets(path, list);

	/* The file may be gone by now, and then its path still has to match. */
	if (access(path, F_OK) == 0 || op_after_prefix(path, "./"))
		op_vector_push(list, op_absolute_path(op_after_prefix(path, "./") ?: path));
}

static int add_value(struct op_words *list, enum value_kind kind, const char *value,
		     struct op_error *err)
{
	uint64_t number;

	if (kind == STATES)
		return add_choice(list, op_thread_state_names, value, err);
	if (kind == REASONS)
		return add_choice(list, op_wait_reason_names, value, err);

	/* A task that has finished exiting has the id -1. */
	if (kind == NUMBERS && strcasecmp(value, "all") != 0 && strcmp(value, "-1") != 0 &&
	    op_parse_number(value, 0, INT64_MAX, &number, err) < 0)
		return op_fail(err, "\"%s\" is neither a number nor \"all\"", value);
	op_words_add(list, value);
	if (kind == PATHS)
		add_image_aliases(list, value);
	return 0;
}

static int parse_word(struct op_spec *spec, const char *word, struct op_error *err)
{
	auto_words struct op_words values = { 0 };
	size_t tag = 0;

	if (word[0] == '{' && strchr(word, ':'))
		return op_fail(err, "put a space on each side of a brace");
	while (!op_after_prefix(word, tags[tag].prefix))
		tag++;

	const char *text = word + strlen(tags[tag].prefix);

	if (tags[tag].kind == ONE_TEXT && *text)
		op_words_add(&values, text);
	else if (tag == OP_TAG_EVENT)
		op_event_split_list(&values, text);
	else
		op_words_add_list(&values, text);
	if (!values.count)
		return op_fail(err, "it needs a value");

	/* A mark may have commas of its own. */
	if (tag == OP_TAG_MARK && values.count > 1)
		op_words_add(&values, text);
	if (tag == OP_TAG_LABEL && !strchr(word, '='))
		return op_fail(err, "write it as label:KEY=VALUE");
	if (tag != OP_TAG_ANY_IMAGE && tag != OP_TAG_LABEL)
		op_words_deinit(&spec->lists[tag]);
	op_each (value, &values) {
		if (add_value(&spec->lists[tag], tags[tag].kind, *value, err) < 0)
			return -1;
	}
	return 0;
}

static int parse_times(struct op_spec *spec, uint64_t now_ns, struct op_error *err)
{
	const struct op_words *since = &spec->lists[OP_TAG_SINCE];
	const struct op_words *until = &spec->lists[OP_TAG_UNTIL];

	if (since->count && op_parse_when(since->items[0], now_ns, 0, &spec->since_ns, err) < 0)
		return op_fail_within(err, "since");
	if (!until->count)
		return 0;
	if (op_parse_when(until->items[0], now_ns, spec->since_ns, &spec->until_ns, err) < 0)
		return op_fail_within(err, "until");
	if (spec->until_ns <= spec->since_ns)
		return op_fail(err, "until:%s (%s) is not after since: (%s)", until->items[0],
			       op_show_date(spec->until_ns).text,
			       op_show_date(spec->since_ns).text);
	return 0;
}

int op_spec_parse(struct op_spec *spec, const struct op_words *words, uint64_t now_ns,
		  struct op_error *err)
{
	for (size_t i = 0; i < words->count; i++) {
		const struct op_words earlier = { .items = words->items, .count = i };
		const char *word = words->items[i];

		if (op_words_contain(&earlier, word))
			return op_fail(err, "\"%s\" is given twice", word);
		if (parse_word(spec, word, err) < 0)
			return op_fail_within(err, "\"%s\"", word);
	}
	return parse_times(spec, now_ns, err);
}
