/* What one screen of optop lists. It is plain text, so it outlives the profile. */
#ifndef PP_TOP_TABLE_H
#define PP_TOP_TABLE_H

#include "libutil/units.h"
#include "pp/code/source_files.h"

enum op_top_view {
	OP_TOP_FUNCTIONS,
	OP_TOP_TOTALS,
	OP_TOP_PROCESSES,
	OP_TOP_THREADS,
	OP_TOP_WAITS,
	OP_TOP_CALLS,
	OP_TOP_SOURCE,
	OP_TOP_MESSAGES,
	OP_TOP_HELP,
};

enum op_subject_kind { OP_NO_SUBJECT, OP_A_FUNCTION, OP_A_PROCESS, OP_A_THREAD };

/* What a row is about, in terms that hold from one profile to the next. It owns its strings. */
struct op_subject {
	enum op_subject_kind kind;
	char *name;
	char *path; /* of a function's image, or of a task's program; NULL fits any */
	int32_t id; /* a pid or a tid, or 0 if the recording has none */
};

struct op_subject op_subject_copy(const struct op_subject *subject);
void op_subject_deinit(struct op_subject *subject);
bool op_subjects_match(const struct op_subject *a, const struct op_subject *b);

struct op_top_row {
	char *text;
	double percent; /* for its colour */
	bool is_heading;
	struct op_subject subject;
};

struct op_top_table {
	char *heading; /* of the columns; NULL if there is only the message */
	char *message; /* why there are no rows, or NULL */
	OP_VECTOR(struct op_top_row) rows;
	size_t first_choice; /* the row to select until the user moves */
};

struct op_top_row *op_top_add_row(struct op_top_table *table, const char *format, ...) OP_PRINTF(2);
void op_top_table_deinit(struct op_top_table *table);

/* What a table is made from. The profile has only the samples that it is to show. */
struct op_top_input {
	const struct op_profile *profile;
	size_t column;
	uint64_t length_ns;
	bool shows_waits; /* the samples are of threads that were not running */
	const struct op_subject *function; /* for the calls and the source */
	struct op_source_files *sources;
};

double op_top_share(const struct op_top_input *input, uint64_t weight);

/* For a clock, the weight in percent of one CPU, or of one thread. For other events, per second. */
struct op_shown op_top_rate(const struct op_top_input *input, uint64_t weight);
const char *op_top_rate_title(const struct op_top_input *input);

/* Escapes a name, and cuts or pads it to the width. The caller frees it. */
char *op_top_cell(const char *name, size_t width);

struct op_subject op_function_subject(const struct op_profile *profile, uint32_t symbol);

/* Returns, for each symbol, whether it is the input's function. The caller frees the array. */
bool *op_find_subject_function(const struct op_top_input *input);

/* kind is OP_A_PROCESS or OP_A_THREAD. */
struct op_subject op_task_subject(const struct op_profile *profile, const struct op_origin *origin,
				  enum op_subject_kind kind);

void op_list_functions(struct op_top_table *table, const struct op_top_input *input);
void op_list_totals(struct op_top_table *table, const struct op_top_input *input);
void op_list_calls(struct op_top_table *table, const struct op_top_input *input);
void op_list_waits(struct op_top_table *table, const struct op_top_input *input);
void op_list_processes(struct op_top_table *table, const struct op_top_input *input);
void op_list_threads(struct op_top_table *table, const struct op_top_input *input);
void op_list_source(struct op_top_table *table, const struct op_top_input *input);

#endif
