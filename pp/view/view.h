/*
 * A view is one way to write a profile. To add one, define a struct op_view in a file of its own,
 * declare it below, and list it in pp/report/views.c.
 */
#ifndef PP_VIEW_VIEW_H
#define PP_VIEW_VIEW_H

#include "pp/analysis/function_table.h"

struct op_view_options {
	struct op_ordering ordering;
	double threshold; /* in percent */
	bool is_threshold_given;
	enum op_comparison compare;
	bool hides_small_noise; /* in a table of times */
	bool summary;
	bool is_brief;
	bool symbols;
	bool details;
	bool call_graph;
	bool inclusive;
	bool stats;
	bool wakers;
	bool branches;
	bool accumulated;
	bool show_address;
	bool show_lines;
	bool global_percent;
	bool no_header;
	bool no_source;

	/* These are for views that say how they were made, or that look for binaries. */
	const struct op_query *query;
	const char *command_line;
	const char *specification;
};

/* OP_TAKES_ traits say which options a view accepts. OP_SHOWS_ traits say what must be loaded. */
enum op_view_trait {
	OP_TAKES_DETAILS = 1 << 0,
	OP_TAKES_CALL_GRAPH = 1 << 1,
	OP_TAKES_INCLUSIVE = 1 << 2,
	OP_TAKES_COMPARISON = 1 << 3,
	OP_TAKES_ORDER = 1 << 4,
	OP_SHOWS_STACKS = 1 << 5, /* whole stacks, with inlined functions */
	OP_SHOWS_LINES = 1 << 6, /* source lines wherever they are known, even without -g */
	OP_SHOWS_CODE = 1 << 7, /* source text and instructions */
	OP_SHOWS_BYTES_IN_DETAILS = 1 << 8, /* machine code, but only with --details */
	OP_SHOWS_TIMELINE = 1 << 9,
	OP_GOES_BY_COMM = 1 << 10, /* by default it groups by command name, not by application */
	OP_IS_BINARY = 1 << 11,

	/* It has OProfile's text layout, with a heading, and takes the options of that layout. */
	OP_IS_TEXT = 1 << 12,

	OP_SHOWS_THREADS = 1 << 13,
	OP_SHOWS_WAKERS = 1 << 14,
	OP_FOLDS_IDLE_THREADS = 1 << 15, /* exports leave that to their readers */
	OP_SHOWS_BRANCHES = 1 << 16,

	OP_TABLE_TRAITS =
		OP_TAKES_DETAILS | OP_TAKES_INCLUSIVE | OP_TAKES_COMPARISON | OP_TAKES_ORDER,
	OP_TEXT_TRAITS = OP_TABLE_TRAITS | OP_TAKES_CALL_GRAPH | OP_IS_TEXT,
};

struct op_view {
	/* Its name for --format. Several views may share a format. */
	const char *format;

	/* Output files with these suffixes imply the format. The usual one is first. */
	const char *suffixes[2];

	/* This chooses among the views of one format. It is NULL in the format's default view. */
	bool (*is_chosen_by)(const struct op_view_options *options);

	enum op_column_rule columns;
	unsigned traits;

	/* Refuses a profile that it cannot show, before the output is opened. It may be NULL. */
	int (*check)(const struct op_profile *profile, const struct op_view_options *options,
		     struct op_error *err);

	/* It need not check its writes, because op_view_write does. */
	int (*write)(const struct op_profile *profile, const struct op_view_options *options,
		     FILE *out, struct op_error *err);
};

extern const struct op_view op_summary_view;
extern const struct op_view op_stats_view;
extern const struct op_view op_wakers_view;
extern const struct op_view op_branches_view;
extern const struct op_view op_call_graph_view;
extern const struct op_view op_symbols_view;
extern const struct op_view op_threads_view;
extern const struct op_view op_processes_view;
extern const struct op_view op_applications_view;
extern const struct op_view op_json_view;
extern const struct op_view op_csv_view;
extern const struct op_view op_xml_view;
extern const struct op_view op_folded_view;
extern const struct op_view op_pprof_view;
extern const struct op_view op_callgrind_view;
extern const struct op_view op_firefox_view;
extern const struct op_view op_speedscope_view;
extern const struct op_view op_llvm_sample_view;
extern const struct op_view op_bolt_view;
extern const struct op_view op_html_view;

/* Returns the parts of the function table that the options ask for. */
unsigned op_wanted_parts(const struct op_view_options *options);

/* The check of a view that has room for only one event. */
int op_check_single_event(const struct op_profile *profile, const struct op_view_options *options,
			  struct op_error *err);

/* Fails if the view cannot show this profile with these options. */
int op_view_check(const struct op_view *view, const struct op_profile *profile,
		  const struct op_view_options *options, struct op_error *err);

/*
 * Writes a profile that has passed op_view_check, and flushes the stream. That may be any stream,
 * such as one from open_memstream. It fails if the view does, or if a write or a read has failed.
 */
int op_view_write(const struct op_view *view, const struct op_profile *profile,
		  const struct op_view_options *options, FILE *out, struct op_error *err);

#endif
