#include "pp/query/spec.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "libop/image/elf/module.h"
#include "libutil/file.h"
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

static int add_value(struct op_words *list, enum value_kind kind, const char *value,
		     struct op_error *err)
{
	uint64_t number;

	if (kind == STATES || kind == REASONS)
		return add_choice(list,
				  kind == STATES ? op_thread_state_names : op_wait_reason_names,
				  value, err);

	/* A task that has finished exiting has the id -1. */
	if (kind == NUMBERS && strcasecmp(value, "all") != 0 && strcmp(value, "-1") != 0 &&
	    op_parse_number(value, 0, INT64_MAX, &number, err) < 0)
		return op_fail(err, "\"%s\" is neither a number nor \"all\"", value);
	op_words_add(list, value);

	/* OProfile calls the kernel by its file's path, and a module by its bare name. */
	if (kind == PATHS && op_after_prefix(op_base_name(value), OP_KERNEL_IMAGE))
		op_words_add(list, OP_KERNEL_IMAGE);
	else if (kind == PATHS && !strpbrk(value, "*?["))
		op_vector_push(
			list,
			op_format("%s%s", op_base_name(value),
				  op_has_suffix(value, OP_MODULE_SUFFIX) ? "" : OP_MODULE_SUFFIX));

	if (kind == PATHS && !strpbrk(value, "/*?["))
		op_add_link_targets(value, list);

	/* The file may be gone by now, and then its path still has to match. */
	if (kind == PATHS && (access(value, F_OK) == 0 || op_after_prefix(value, "./")))
		op_vector_push(list, op_absolute_path(op_after_prefix(value, "./") ?: value));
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
	if (tags[tag].kind == ONE_TEXT && word[strlen(tags[tag].prefix)])
		op_words_add(&values, word + strlen(tags[tag].prefix));
	else if (tag == OP_TAG_EVENT)
		op_event_split_list(&values, word + strlen(tags[tag].prefix));
	else
		op_words_add_list(&values, word + strlen(tags[tag].prefix));
	if (!values.count)
		return op_fail(err, "it needs a value");

	/* A mark may have commas of its own. */
	if (tag == OP_TAG_MARK && values.count > 1)
		op_words_add(&values, word + strlen(tags[tag].prefix));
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

/* Whether this is several words that were quoted as one, to hide the braces from the shell. */
static bool is_quoted_group(const char *word)
{
	auto_free char *copy = op_strdup(word);
	const char *text = op_trim(copy);

	return op_after_prefix(text, "{ ") || op_after_prefix(text, "{} ") ||
	       op_has_suffix(text, " }") || op_has_suffix(text, " {}");
}

/* Splits at blanks. Quotes keep a value with blanks together, as in since:"yesterday 14:30". */
static void add_group(struct op_words *words, const char *group)
{
	auto_buffer struct op_buffer word = { 0 };
	char quote = '\0';

	for (const char *at = group;; at++) {
		if (!*at || (!quote && isspace((unsigned char)*at))) {
			if (word.count)
				op_words_add(words, op_buffer_text(&word));
			word.count = 0;
			if (!*at)
				return;
		} else if (*at == quote) {
			quote = '\0';
		} else if (!quote && (*at == '"' || *at == '\'')) {
			quote = *at;
		} else {
			op_buffer_append(&word, at, 1);
		}
	}
}

static void open_groups(const struct op_words *typed, struct op_words *words)
{
	op_each (word, typed) {
		if (is_quoted_group(*word))
			add_group(words, *word);
		else
			op_words_add(words, *word);
	}
}

bool op_spec_is_comparison(const struct op_words *typed)
{
	auto_words struct op_words words = { 0 };

	open_groups(typed, &words);
	return op_words_contain(&words, "{") || op_words_contain(&words, "}") ||
	       op_words_contain(&words, "{}");
}

static void add_missing_words(struct op_words *words, const struct op_words *more)
{
	op_each (word, more) {
		if (!op_words_contain(words, *word))
			op_words_add(words, *word);
	}
}

int op_spec_split(const struct op_words *typed, struct op_words *old_words,
		  struct op_words *new_words, struct op_error *err)
{
	auto_words struct op_words words = { 0 };
	auto_words struct op_words old_only = { 0 };
	auto_words struct op_words new_only = { 0 };
	bool is_inside = false;
	bool is_paired = true;
	int closed = 0;

	open_groups(typed, &words);
	op_each (word, &words) {
		bool opens = strcmp(*word, "{") == 0 || strcmp(*word, "{}") == 0;
		bool closes = strcmp(*word, "}") == 0 || strcmp(*word, "{}") == 0;

		if (opens || closes) {
			is_paired &= is_inside != opens;
			is_inside = !closes;
			closed += closes;
		} else if (is_inside) {
			op_words_add(closed ? &new_only : &old_only, *word);
		} else {
			op_words_add(old_words, *word);
			op_words_add(new_words, *word);
		}
	}
	if (!is_paired || is_inside || closed != 2)
		return op_fail(err,
			       "a comparison takes two pairs of braces, each brace a word of its "
			       "own: { session:previous } { session:current }");

	/* Each side's own words come last, so they override a common word with the same tag. */
	add_missing_words(old_words, &old_only);
	add_missing_words(new_words, &new_only);
	return 0;
}

/* A number never matches a field that was not recorded. */
static bool allows_number(const struct op_words *list, bool recorded, int64_t number)
{
	op_each (value, list) {
		if (strcasecmp(*value, "all") == 0 ||
		    (recorded && strtoll(*value, NULL, 0) == number))
			return true;
	}
	return !list->count;
}

/* The default event is recorded as "cycles", and OProfile's scripts know it by its other names. */
static bool names_cycles(const char *name)
{
	return op_event_names_match(name, "cycles") || op_event_names_match(name, "CPU_CYCLES") ||
	       op_event_names_match(name, "CPU_CLK_UNHALTED");
}

bool op_spec_allows_event(const struct op_spec *spec, const struct op_event *event)
{
	const struct op_words *names = &spec->lists[OP_TAG_EVENT];
	const struct op_words *counts = &spec->lists[OP_TAG_COUNT];
	bool named = !names->count;

	/* A script that recorded cycles will report on cycles, even if another event stood in. */
	op_each (name, names)
		named |= op_event_names_match(*name, event->name) ||
			 (event->replaced_name &&
			  op_event_names_match(*name, event->replaced_name)) ||
			 ((event->replaced_name || op_event_is_cycles(event)) &&
			  names_cycles(*name));
	return named &&
	       (allows_number(counts, true, (int64_t)event->period) ||
		allows_number(counts, event->replaced_name, (int64_t)event->replaced_count)) &&
	       allows_number(&spec->lists[OP_TAG_UNIT_MASK], true, (int64_t)event->unit_mask);
}

bool op_spec_allows_context(const struct op_spec *spec, const struct op_context *context)
{
	bool has_thread = context->flags & (OP_CONTEXT_HAS_THREAD | OP_CONTEXT_KNOWS_THREAD);

	return allows_number(&spec->lists[OP_TAG_CPU], context->flags & OP_CONTEXT_HAS_CPU,
			     context->cpu) &&
	       allows_number(&spec->lists[OP_TAG_TID], has_thread, context->tid) &&
	       allows_number(&spec->lists[OP_TAG_TGID], has_thread, context->tgid);
}

static bool matches(const char *glob, const char *name)
{
	return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool allows_name(const struct op_words *globs, const char *name)
{
	op_each (glob, globs) {
		if (matches(*glob, name))
			return true;
	}
	return !globs->count;
}

bool op_spec_allows_window(const struct op_spec *spec, uint64_t start_ns, uint64_t end_ns,
			   const char *mark)
{
	if (op_spec_has_marks(spec) && !(*mark && allows_name(&spec->lists[OP_TAG_MARK], mark)))
		return false;
	return op_spec_allows_times(spec, start_ns, start_ns) ||
	       (spec->takes_enclosing_window && op_spec_begins_within(spec, start_ns, end_ns));
}

bool op_spec_allows_host(const struct op_spec *spec, const char *host)
{
	return allows_name(&spec->lists[OP_TAG_HOST], host);
}

bool op_spec_allows_state(const struct op_spec *spec, enum op_thread_state state,
			  const char *reason)
{
	return allows_name(&spec->lists[OP_TAG_STATE], op_thread_state_names[state]) &&
	       allows_name(&spec->lists[OP_TAG_REASON], reason);
}

/* The kernel keeps a command name for each thread, and that is the thread's name. */
bool op_spec_allows_task(const struct op_spec *spec, const char *comm, const char *cgroup)
{
	bool cgroup_matches = !spec->lists[OP_TAG_CGROUP].count;

	/* As when recording, a cgroup includes those below it. */
	op_each (glob, &spec->lists[OP_TAG_CGROUP])
		cgroup_matches |= strcmp(*glob, "/") == 0 || matches(*glob, cgroup) ||
				  matches(*glob, op_base_name(cgroup)) ||
				  fnmatch(*glob, cgroup, FNM_LEADING_DIR) == 0;
	return cgroup_matches && allows_name(&spec->lists[OP_TAG_COMM], comm) &&
	       allows_name(&spec->lists[OP_TAG_THREAD], comm);
}

/* Reports print base names, so those match too. */
static bool matches_any(const struct op_words *globs, const char *path)
{
	op_each (glob, globs) {
		if (matches(*glob, path) || matches(*glob, op_base_name(path)))
			return true;
	}
	return false;
}

static bool matches_image(const struct op_words *globs, const char *path, const char *build)
{
	return matches_any(globs, path) || op_words_contain(globs, build) ||
	       op_words_contain(globs, op_base_name(build));
}

bool op_spec_allows_images(const struct op_spec *spec, const char *application, const char *image,
			   const char *build)
{
	const struct op_words *applications = &spec->lists[OP_TAG_IMAGE];
	const struct op_words *images = &spec->lists[OP_TAG_LIB_IMAGE];
	const struct op_words *either = &spec->lists[OP_TAG_ANY_IMAGE];
	const struct op_words *excluded = &spec->lists[OP_TAG_IMAGE_EXCLUDE];
	const char *application_build = strcmp(application, image) == 0 ? build : "";

	return (!applications->count ||
		matches_image(applications, application, application_build)) &&
	       (!images->count || matches_image(images, image, build)) &&
	       (!either->count || matches_any(either, application) ||
		matches_image(either, image, build)) &&
	       !matches_any(excluded, application) && !matches_image(excluded, image, build);
}

char *op_build_label(const struct op_image *image)
{
	struct op_image_id_text id = op_image_id_show(&image->id);

	return op_format("%s@%.8s", image->path,
			 image->id.kind ? op_after_prefix(id.text, "hash-") ?: id.text : "unknown");
}
