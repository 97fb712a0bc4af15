/* A query says which samples to load, and how. It also parses the options that the tools share. */
#ifndef PP_QUERY_QUERY_H
#define PP_QUERY_QUERY_H

#include "libop/image/demangle.h"
#include "libutil/command_line.h"
#include "pp/query/spec.h"

enum op_merge_option {
	OP_MERGE_CPU = 1,
	OP_MERGE_LIBRARIES = 2,
	OP_MERGE_TID = 4,
	OP_MERGE_TGID = 8,
	OP_MERGE_UNIT_MASK = 16,
	OP_MERGE_NONE = 32, /* show applications whatever --separate was */
};

/* What samples are grouped by in the application's column. */
enum op_grouped_by {
	OP_GROUPED_BY_APPLICATION,
	OP_GROUPED_BY_COMM,
	OP_GROUPED_BY_CGROUP,
	OP_GROUPED_BY_HOST,
	OP_GROUPED_BY_THREAD,
	OP_GROUPED_BY_PROCESS,
	OP_GROUPED_BY_STATE,
	OP_GROUPED_BY_REASON,
};

/*
 * How samples are sorted into columns. "Any one" is whichever of event, process, thread and CPU
 * varies, as in OProfile's tables.
 */
enum op_column_rule {
	OP_NO_COLUMNS,
	OP_COLUMNS_BY_ANY_ONE,
	OP_COLUMNS_BY_EVENT,
	OP_COLUMNS_BY_EVENT_AND_CPU,
};

/* Which frames the stacks show. A view without stacks uses the innermost of them. */
enum op_frames {
	OP_FRAMES_NATIVE,
	OP_FRAMES_MIXED,
	OP_FRAMES_SCRIPT,

	/* For annotated source: a sample counts for its own line, and again for its script's. */
	OP_FRAMES_BOTH,
};

enum op_comparison { OP_COMPARE_SHARES, OP_COMPARE_TIMES };

/* Whether a comparison of times is per run or per unit of time. */
enum op_basis { OP_USUAL_BASIS, OP_PER_RUN, OP_PER_TIME };

/* Returns its word for --by, such as "application". */
const char *op_group_name(enum op_grouped_by grouped_by);

struct op_query {
	enum op_column_rule column_rule;
	enum op_grouped_by grouped_by;
	bool is_grouping_given; /* by --by */
	enum op_frames frames;
	bool are_frames_given; /* by --frames */
	bool prefers_scripts; /* a mixed sample without a stack goes to its script from any library
			       */
	bool wants_lines;
	bool can_do_without_lines;
	bool wants_stacks;
	bool wants_inlined;
	bool wants_timeline;
	bool wants_code;
	bool wants_threads; /* origins keep their thread and its name */
	bool wants_wakers;
	bool wants_branches;
	bool folds_idle_threads;

	/*
	 * The view counts callers too. So samples always go by application, and -i and -e mark
	 * symbols without removing samples.
	 */
	bool follows_calls;
	struct op_spec spec;
	char *session_dir; /* or NULL */
	char *fleet_url; /* or NULL */
	char *root; /* or NULL */
	struct op_words image_path;

	/* op_query_finish sets these. */
	struct op_words typed; /* the specification */
	uint64_t now_ns;
	char *archive; /* absolute, or NULL */
	struct op_words roots; /* where paths are looked up: the archive, the root, and last "" */

	/*
	 * In a comparison, "{ OLD } { NEW }", this query is NEW's and the baseline is OLD's. The
	 * baseline owns only its specification, archive and roots, and borrows the rest.
	 */
	bool allows_comparison;
	struct op_query *baseline;
	enum op_basis basis;
	bool wants_runs; /* origins keep their run, and one event at several rates is one column */

	unsigned merge;
	bool exclude_dependent;
	enum op_name_style name_style;
	bool is_name_style_given;
	struct op_words include_symbols; /* each as it was typed: a name or a list */
	struct op_words exclude_symbols;
};

/* Whether samples count under their application even if they were recorded without --separate. */
static inline bool op_query_shows_all_applications(const struct op_query *query)
{
	return (query->merge & OP_MERGE_NONE) || query->follows_calls;
}

/* Script frames are found in stacks, even for a view that shows none. */
static inline bool op_query_reads_stacks(const struct op_query *query, bool has_scripts)
{
	return query->wants_stacks || (has_scripts && query->frames != OP_FRAMES_NATIVE);
}

/* A tool's own ids start at OP_OPTION_AFTER_QUERY. */
enum { OP_OPTION_AFTER_QUERY = OP_OPTION_FIRST + 20 };

extern const struct poptOption op_selection_options[];
extern const struct poptOption op_location_options[];
extern const struct poptOption op_frames_option[];
extern const struct poptOption op_demangle_option[];

/* Tools that cannot work on a fleet take --fleet only to explain why. */
extern const struct poptOption op_no_fleet_option[];

int op_query_option(struct op_query *query, int id, const char *value, struct op_error *err);

/* Call this after the last option. The words are the profile specification. */
int op_query_finish(struct op_query *query, const struct op_words *words, struct op_error *err);
void op_query_deinit(struct op_query *query);

#endif
