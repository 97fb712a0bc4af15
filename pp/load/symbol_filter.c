#include "pp/load/symbol_filter.h"

#include <fnmatch.h>

#include "libutil/nearest.h"
#include "pp/model/build.h"

/* The forms of a symbol's name that a filter can match. All but the first may be NULL. */
enum { RAW, DEMANGLED, SHORT, BARE, BRIEF, WITHOUT_ARGUMENTS, ALIAS_KINDS };

struct aliases {
	char *names[ALIAS_KINDS];
};

struct filter {
	const struct op_profile *profile;
	struct aliases *aliases; /* by symbol */
};

/* Splits at commas, but not at those inside a C++ name's brackets. */
static void split_names(const char *list, struct op_words *names)
{
	auto_buffer struct op_buffer escaped = { 0 };
	int depth = 0;

	for (const char *at = list; *at; at++) {
		if (strchr("<([{", *at))
			depth++;
		else if (depth && strchr(">)]}", *at))
			depth--;
		else if (depth && *at == ',' && at[-1] != '\\')
			op_buffer_append(&escaped, "\\", 1);
		op_buffer_append(&escaped, at, 1);
	}
	op_words_add_list(names, op_buffer_text(&escaped));
}

/*
 * Turns "ns::Stack<int>::push" into "ns::Stack::push". Returns NULL if the name has no template
 * arguments or is an operator's.
 */
static char *without_template_arguments(const char *name)
{
	auto_buffer struct op_buffer kept = { 0 };
	int depth = 0;

	if (!name || !strchr(name, '<') || strstr(name, "operator"))
		return NULL;
	for (; *name; name++) {
		depth += *name == '<';
		if (!depth)
			op_buffer_append(&kept, name, 1);
		depth -= depth && *name == '>';
	}
	return op_strdup(op_buffer_text(&kept));
}

/* A script function's name ends in its file. The filter matches with or without the directory. */
static struct aliases aliases_of_script_function(const struct op_symbol *symbol)
{
	const char *file = strstr(symbol->name, " (");

	return (struct aliases){ {
		[RAW] = op_strdup(symbol->raw_name),
		[SHORT] = op_strdup(symbol->name),
		[BARE] = file ? op_strndup(symbol->name, (size_t)(file - symbol->name)) : NULL,
	} };
}

static struct aliases aliases_of(const struct op_profile *profile, const struct op_symbol *symbol)
{
	if (profile->images.items[symbol->key.image].image.kind == OP_IMAGE_SCRIPT)
		return aliases_of_script_function(symbol);

	const char *raw_name = symbol->raw_name;
	char *bare = op_demangle_bare(raw_name);

	return (struct aliases){ {
		[RAW] = op_strdup(raw_name),
		[DEMANGLED] = op_demangle(raw_name),
		[SHORT] = op_styled_name(raw_name, OP_NAMES_SHORT),
		[BARE] = bare,
		[BRIEF] = op_styled_name(raw_name, OP_NAMES_BRIEF),
		[WITHOUT_ARGUMENTS] = without_template_arguments(bare),
	} };
}

enum strictness { WHOLE_NAME, SHORTENED_NAME, GLOB };

static bool answers_to(const struct aliases *aliases, const char *wanted,
		       enum strictness strictness)
{
	for (size_t kind = 0; kind < (strictness == WHOLE_NAME ? BARE : ALIAS_KINDS); kind++) {
		const char *name = aliases->names[kind];
		const char *rest = name ? op_after_prefix(name, wanted) : NULL;

		if (rest && (!*rest || (*rest == '(' && strictness != WHOLE_NAME)))
			return true;
		if (name && strictness == GLOB && fnmatch(wanted, name, 0) == 0)
			return true;
	}
	return false;
}

/*
 * Tries the stricter matches first, so a name copied from a report means just that function, even
 * if it looks like a glob.
 */
static bool mark_matches(const struct filter *filter, const char *wanted, enum strictness loosest,
			 bool *marks)
{
	bool found = false;

	for (enum strictness strictness = WHOLE_NAME; !found && strictness <= loosest;
	     strictness++) {
		for (size_t i = 0; i < filter->profile->symbols.count; i++) {
			if (answers_to(&filter->aliases[i], wanted, strictness)) {
				marks[i] = true;
				found = true;
			}
		}
	}
	return found;
}

static char *describe_miss(const struct filter *filter, const char *wanted)
{
	op_auto(op_nearest_deinit) struct op_nearest nearest = { .wanted = wanted };
	auto_free char *head = op_strndup(wanted, strcspn(wanted, "<("));
	const char *identifier = strrchr(head, ' ') ? strrchr(head, ' ') + 1 : head;
	struct op_error miss;

	for (size_t i = 0; i < filter->profile->symbols.count; i++)
		op_nearest_offer(&nearest, filter->profile->symbols.items[i].name);

	/* If nothing is near, the name may be right and only its parameters wrong. */
	nearest.wanted = identifier;
	for (size_t i = 0, near = nearest.count; !near && i < filter->profile->symbols.count; i++) {
		char *const *names = filter->aliases[i].names;
		const char *shortest = names[WITHOUT_ARGUMENTS] ?: names[BARE] ?: names[RAW];

		op_nearest_offer(&nearest, strcmp(shortest, identifier) == 0 ?
						   filter->profile->symbols.items[i].name :
						   shortest);
	}
	op_error_set(&miss, 0, "no sampled function is called \"%.400s\"", wanted);
	op_nearest_suggest(&nearest, &miss);
	if (!nearest.count)
		op_error_append(&miss, "; opreport -l lists them");
	return op_strdup(miss.message);
}

/* Returns whether anything matched. */
static bool mark_lists(const struct filter *filter, const struct op_words *lists, bool *marks,
		       struct op_words *misses)
{
	bool found = false;

	op_each (list, lists) {
		auto_words struct op_words names = { 0 };

		/* Try the list as one name first, because an operator's brackets do not pair up. */
		if (mark_matches(filter, *list, SHORTENED_NAME, marks)) {
			found = true;
			continue;
		}
		split_names(*list, &names);
		op_each (name, &names) {
			if (mark_matches(filter, *name, GLOB, marks))
				found = true;
			else
				op_vector_push(misses, describe_miss(filter, *name));
		}
	}
	return found;
}

int op_filter_symbols(struct op_profile *profile, const struct op_query *query,
		      struct op_error *err)
{
	if (!profile->samples.count ||
	    (!query->include_symbols.count && !query->exclude_symbols.count))
		return 0;

	size_t count = profile->symbols.count;
	auto_free struct aliases *aliases = op_alloc(count, sizeof(*aliases));
	auto_free bool *included = op_alloc(count, sizeof(*included));
	auto_free bool *excluded = op_alloc(count, sizeof(*excluded));
	auto_words struct op_words misses = { 0 };
	const struct filter filter = { profile, aliases };
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		aliases[i] = aliases_of(profile, &profile->symbols.items[i]);

	bool includes_any = mark_lists(&filter, &query->include_symbols, included, &misses);

	mark_lists(&filter, &query->exclude_symbols, excluded, &misses);
	for (size_t i = 0; i < count * ALIAS_KINDS; i++)
		free(aliases[i / ALIAS_KINDS].names[i % ALIAS_KINDS]);
	if (query->include_symbols.count && !includes_any)
		return op_fail(err, "%s",
			       misses.count ? misses.items[0] : "--include-symbols names nothing");
	op_each (miss, &misses)
		op_profile_warn(profile, "%s", *miss);

	for (size_t i = 0; i < count; i++) {
		profile->symbols.items[i].is_included = included[i] || !includes_any;
		profile->symbols.items[i].is_excluded = excluded[i];
	}
	if (query->follows_calls)
		return 0;

	op_each (sample, &profile->samples) {
		uint32_t symbol = op_sample_location(profile, sample)->symbol;

		if (!excluded[symbol] && (included[symbol] || !includes_any))
			profile->samples.items[kept++] = *sample;
		else
			profile->provenance.left_out += sample->amount.count;
	}
	profile->samples.count = kept;
	return 0;
}
