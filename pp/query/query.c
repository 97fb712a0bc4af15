#include "pp/query/query.h"

#include <sys/stat.h>

#include "libop/session/read/perf_data.h"
#include "libop/session/write/directory.h"
#include "libutil/log.h"
#include "libutil/units.h"

enum {
	MERGE = OP_OPTION_FIRST,
	GROUP_BY,
	EXCLUDE_DEPENDENT,
	INCLUDE_SYMBOLS,
	EXCLUDE_SYMBOLS,
	DEMANGLE,
	SESSION_DIR,
	IMAGE_PATH,
	ROOT,
	VERBOSE,
	FLEET,
	FRAMES,
};

const struct poptOption op_demangle_option[] = {
	OP_VALUE("demangle", 'D', DEMANGLE, "none|normal|smart|brief",
		 "how to show mangled names; smart shortens the types of C++'s library, "
		 "and brief leaves out parameters and template arguments"),
	POPT_TABLEEND
};

const struct poptOption op_selection_options[] = {
	OP_VALUE("include-symbols", 'i', INCLUDE_SYMBOLS, "NAMES", "only these functions"),
	OP_VALUE("exclude-symbols", 'e', EXCLUDE_SYMBOLS, "NAMES", "not these functions"),
	OP_FLAG("exclude-dependent", 'x', EXCLUDE_DEPENDENT,
		"only each application's own code: no libraries, no kernel"),
	OP_VALUE("merge", 'm', MERGE, "LIST",
		 "add up over cpu, lib, tid, tgid, unitmask or all; \"none\" shows applications "
		 "even if the daemon ran without --separate"),
	OP_VALUE("by", 0, GROUP_BY, "thread|process|state|reason|comm|cgroup|host",
		 "group by this, not by application"),
	OP_GROUP(NULL, op_demangle_option),
	POPT_TABLEEND
};

const struct poptOption op_frames_option[] = {
	OP_LATER_VALUE("frames", FRAMES, "mixed|script|native",
		       "for Python, Java and the like: their functions among the native ones, "
		       "alone, or not"),
	POPT_TABLEEND
};

const struct poptOption op_no_fleet_option[] = { OP_VALUE("fleet", 0, FLEET, "URL", NULL),
						 POPT_TABLEEND };

const struct poptOption op_location_options[] = {
	OP_VALUE("session-dir", 0, SESSION_DIR, "DIR",
		 "default ./" OP_LOCAL_SESSION_DIR " if it exists, else " OP_SYSTEM_SESSION_DIR),
	OP_VALUE("image-path", 'p', IMAGE_PATH, "DIRS",
		 "also look for binaries, debug files, modules and vmlinux anywhere below these"),
	OP_VALUE("root", 'R', ROOT, "DIR", "also look for binaries at their paths under DIR"),
	OP_VALUE("verbose", 'V', VERBOSE, "all", "say where names come from"),
	OP_FLAG("version", 'v', OP_OPTION_VERSION, "print the version"),
	OP_FLAG("help", '?', OP_OPTION_HELP, "print this help"),
	OP_FLAG("usage", 0, OP_OPTION_USAGE, "print the first line of it"),
	POPT_TABLEEND
};

static int add_merges(struct op_query *query, const char *list, struct op_error *err)
{
	static const char *const words[] = { "cpu",  "lib",	"tid", "tgid", "unitmask",
					     "none", "library", "all", NULL };
	enum { LIBRARY = OP_MERGE_NONE << 1, ALL = LIBRARY << 1 };
	unsigned chosen;

	if (op_parse_choices(list, words, &chosen, err) < 0)
		return -1;
	if (chosen & ALL)
		chosen |= OP_MERGE_NONE - 1;
	if (chosen & LIBRARY)
		chosen |= OP_MERGE_LIBRARIES;
	if (chosen & OP_MERGE_TGID)
		chosen |= OP_MERGE_TID;
	query->merge |= chosen;
	return 0;
}

static int set_demangling(struct op_query *query, const char *value, struct op_error *err)
{
	static const char *const styles[] = { "normal", "none", "smart", "brief", NULL };
	int style = op_parse_choice(value, styles, err);

	if (style < 0)
		return -1;
	query->name_style = (enum op_name_style)style;
	query->is_name_style_given = true;
	return 0;
}

static const char *const group_names[] = { "application", "comm",  "cgroup", "host", "thread",
					   "process",	  "state", "reason", NULL };

const char *op_group_name(enum op_grouped_by grouped_by)
{
	return group_names[grouped_by];
}

static int set_grouping(struct op_query *query, const char *value, struct op_error *err)
{
	int choice = op_parse_choice(value, group_names, err);

	if (choice < 0)
		return -1;
	query->grouped_by = (enum op_grouped_by)choice;
	query->is_grouping_given = true;
	query->wants_threads = choice == OP_GROUPED_BY_THREAD || choice == OP_GROUPED_BY_PROCESS;
	return 0;
}

static int set_frames(struct op_query *query, const char *value, struct op_error *err)
{
	static const char *const words[] = { "native", "mixed", "script", NULL };
	int choice = op_parse_choice(value, words, err);

	if (choice < 0)
		return -1;
	query->frames = (enum op_frames)choice;
	query->are_frames_given = true;
	return 0;
}

int op_query_option(struct op_query *query, int id, const char *value, struct op_error *err)
{
	static const char *const topics[] = { "all",   "debug", "bfd", "level1",
					      "sfile", "stats", "xml", NULL };
	unsigned chosen;

	switch (id) {
	case MERGE:
		return add_merges(query, value, err);
	case GROUP_BY:
		return set_grouping(query, value, err);
	case FRAMES:
		return set_frames(query, value, err);
	case EXCLUDE_DEPENDENT:
		query->exclude_dependent = true;
		return 0;
	case INCLUDE_SYMBOLS:
		op_words_add(&query->include_symbols, value);

		/* perf's tools take their file with -i. */
		return op_refuse_perf_data(value, err);
	case EXCLUDE_SYMBOLS:
		op_words_add(&query->exclude_symbols, value);
		return 0;
	case DEMANGLE:
		return set_demangling(query, value, err);
	case SESSION_DIR:
		op_replace_string(&query->session_dir, value);
		return *value ? op_refuse_perf_data(value, err) : op_fail(err, "the path is empty");
	case IMAGE_PATH:
		op_words_add_list(&query->image_path, value);
		return 0;
	case FLEET:
		return op_fail(err,
			       "this needs the binaries, and a fleet has only names; run it on one "
			       "of the hosts, or on what oparchive makes there");
	case ROOT:
		op_replace_string(&query->root, value);
		return 0;
	default:
		op_log_set_verbose(true);
		return op_parse_choices(value, topics, &chosen, err);
	}
}

static void warn_unless_directory(const char *option, const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
		op_log("warning: --%s: %s is not a directory, and is left out", option, path);
}

static int check_fleet_query(const struct op_query *query, struct op_error *err)
{
	const struct op_words *lists = query->spec.lists;

	if (lists[OP_TAG_ARCHIVE].count || lists[OP_TAG_SESSION].count ||
	    lists[OP_TAG_SESSION_EXCLUDE].count || query->session_dir || query->root ||
	    query->image_path.count)
		return op_fail(err, "a fleet has no sessions, archives or binaries to name; choose "
				    "with host:, label:, since: and until:");
	if (lists[OP_TAG_CPU].count || lists[OP_TAG_TID].count || lists[OP_TAG_TGID].count)
		return op_fail(err, "a fleet keeps neither CPUs nor threads apart; choose with "
				    "host: and comm:");
	if (op_spec_has_marks(&query->spec))
		return op_fail(err, "a fleet has no marks; choose with label:, since: and until:");
	if (query->grouped_by == OP_GROUPED_BY_PROCESS || query->wants_wakers)
		return op_fail(err,
			       "a fleet has neither processes nor wakers; report on one of its "
			       "hosts");
	return 0;
}

static int take_spec(struct op_query *query, const struct op_words *words, struct op_error *err)
{
	const struct op_words *archives = &query->spec.lists[OP_TAG_ARCHIVE];

	if (op_spec_parse(&query->spec, words, query->now_ns, err) < 0)
		return -1;
	if (query->spec.lists[OP_TAG_LABEL].count && !query->fleet_url)
		return op_fail(err, "only a fleet has labels; add --fleet=URL");
	if (query->fleet_url && check_fleet_query(query, err) < 0)
		return -1;
	if (archives->count) {
		query->archive = realpath(archives->items[0], NULL);
		if (!query->archive)
			return op_fail_os(err, errno, "archive:%s", archives->items[0]);
		op_words_add(&query->roots, query->archive);
	}
	if (query->root)
		op_words_add(&query->roots, query->root);
	op_words_add(&query->roots, "");
	return 0;
}

static int take_both_specs(struct op_query *query, const struct op_words *words,
			   struct op_error *err)
{
	auto_words struct op_words old_words = { 0 };
	auto_words struct op_words new_words = { 0 };

	if (!query->allows_comparison)
		return op_fail(err, "only opreport compares two profiles; leave out the braces");
	if (op_spec_split(words, &old_words, &new_words, err) < 0)
		return -1;

	struct op_query *baseline = op_new(struct op_query);

	*baseline = *query;
	query->baseline = baseline;
	return take_spec(baseline, &old_words, err) < 0 ? -1 : take_spec(query, &new_words, err);
}

int op_query_finish(struct op_query *query, const struct op_words *words, struct op_error *err)
{
	if (query->exclude_dependent && (query->merge & OP_MERGE_LIBRARIES))
		return op_fail(err,
			       "--exclude-dependent needs the applications that --merge=lib drops");
	op_each (word, words) {
		const char *path =
			op_after_prefix(*word, "session:") ?: op_after_prefix(*word, "archive:");

		if (op_refuse_perf_data(path ?: *word, err) < 0)
			return -1;
		op_words_add(&query->typed, *word);
	}
	query->now_ns = op_clock_ns(CLOCK_REALTIME);
	op_each (directory, &query->image_path)
		warn_unless_directory("image-path", *directory);
	if (query->root)
		warn_unless_directory("root", query->root);
	return op_spec_is_comparison(words) ? take_both_specs(query, words, err) :
					      take_spec(query, words, err);
}

static void drop_spec(struct op_query *query)
{
	op_spec_deinit(&query->spec);
	free(query->archive);
	op_words_deinit(&query->roots);
}

void op_query_deinit(struct op_query *query)
{
	drop_spec(query);
	if (query->baseline)
		drop_spec(query->baseline);
	free(query->baseline);
	free(query->session_dir);
	free(query->fleet_url);
	free(query->root);
	op_words_deinit(&query->typed);
	op_words_deinit(&query->image_path);
	op_words_deinit(&query->include_symbols);
	op_words_deinit(&query->exclude_symbols);
}
