#include "pp/symbol_filter.h"

#include <fnmatch.h>

#include "libop/image/demangle.h"

enum { LONGEST_COMPARED_NAME = 200 };

/* The names that a symbol answers to. */
struct aliases {
	const char *raw;
	char *demangled; /* or NULL */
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

static bool name_matches(const char *wanted, const char *name, bool as_glob)
{
	if (!name)
		return false;
	if (as_glob)
		return fnmatch(wanted, name, 0) == 0;

	const char *rest = op_after_prefix(name, wanted);

	return rest && (!*rest || *rest == '(');
}

static bool mark_matches(const struct filter *filter, const char *wanted, bool as_glob, bool *marks)
{
	bool found = false;

	for (size_t i = 0; i < filter->profile->symbols.count; i++) {
		if (name_matches(wanted, filter->aliases[i].raw, as_glob) ||
		    name_matches(wanted, filter->aliases[i].demangled, as_glob)) {
			marks[i] = true;
			found = true;
		}
	}
	return found;
}

static char *describe_miss(const struct filter *filter, const char *wanted)
{
	size_t nearest_distance = strlen(wanted) / 3 + 2;
	const char *nearest = NULL;

	for (size_t i = 0; i < filter->profile->symbols.count; i++) {
		const char *name = filter->aliases[i].demangled ?: filter->aliases[i].raw;
		size_t distance = nearest_distance;

		if (strcasestr(name, wanted))
			distance = 1;
		else if (strlen(name) < LONGEST_COMPARED_NAME &&
			 strlen(wanted) < LONGEST_COMPARED_NAME)
			distance = op_edit_distance(wanted, name);
		if (distance < nearest_distance) {
			nearest_distance = distance;
			nearest = name;
		}
	}
	if (nearest)
		return op_format("no sampled function is called \"%s\"; did you mean \"%s\"?",
				 wanted, nearest);
	return op_format("no sampled function is called \"%s\"; opreport -l lists them", wanted);
}

/* Returns whether anything matched. */
static bool mark_lists(const struct filter *filter, const struct op_words *lists, bool *marks,
		       struct op_words *misses)
{
	bool found = false;

	op_each (list, lists) {
		auto_words struct op_words names = { 0 };

		/*
		 * An operator's name has brackets that do not pair up. A pointer type is no glob.
		 */
		if (mark_matches(filter, *list, false, marks)) {
			found = true;
			continue;
		}
		split_names(*list, &names);
		op_each (name, &names) {
			if (mark_matches(filter, *name, false, marks) ||
			    mark_matches(filter, *name, true, marks))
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

	for (size_t i = 0; i < count; i++) {
		aliases[i].raw = profile->symbols.items[i].raw_name;
		aliases[i].demangled = op_demangle(aliases[i].raw);
	}

	bool includes_any = mark_lists(&filter, &query->include_symbols, included, &misses);

	mark_lists(&filter, &query->exclude_symbols, excluded, &misses);
	for (size_t i = 0; i < count; i++)
		free(aliases[i].demangled);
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
			profile->left_out += sample->amount.count;
	}
	profile->samples.count = kept;
	return 0;
}
