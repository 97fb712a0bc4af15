/* The lines of the user's own code. Library code counts on the line that calls or inlines it. */
#ifndef PP_CODE_OWN_LINES_H
#define PP_CODE_OWN_LINES_H

#include "pp/analysis/own_code.h"
#include "pp/analysis/ranking.h"
#include "pp/code/source_files.h"

struct op_own_line {
	struct {
		uint64_t file; /* the address of path */
		uint64_t number;
	} key;
	const char *path; /* from op_source_files_path */
	const char *recorded_path;
	uint32_t image;
	uint64_t self;
	uint64_t total; /* with the user's own functions that it calls or inlines */
	struct op_ranking callees; /* the library's functions in self, by symbol */
	size_t last_sample; /* plus one; recursion must not count a sample twice */
};

struct op_own_lines {
	OP_TABLE(struct op_own_line) table; /* sorted by self, the heaviest first */
	uint64_t weight; /* the sum of self */
	struct op_ranking elsewhere; /* the samples that are on no such line, by symbol */
};

void op_own_lines_build(struct op_own_lines *lines, struct op_own_code *own,
			struct op_source_files *sources, size_t column);
void op_own_lines_deinit(struct op_own_lines *lines);
#define auto_own_lines op_auto(op_own_lines_deinit)

/* Returns the library's function that has most of the line's own time, or OP_NO_SYMBOL. */
uint32_t op_main_callee(struct op_own_line *line);

/* Returns the line's text without its indent, or "" if the file cannot be read. */
const char *op_own_line_text(const struct op_own_line *line, const struct op_source_file *file);

#endif
