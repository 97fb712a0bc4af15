/* What opannotate's command line asks for. */
#ifndef PP_ANNOTATE_REQUEST_H
#define PP_ANNOTATE_REQUEST_H

#include "pp/code/source_files.h"

enum op_when { OP_ON_A_TERMINAL, OP_ALWAYS, OP_NEVER };

struct op_annotate_request {
	struct op_query query;
	struct op_source_search search;
	struct op_words include_files;
	struct op_words exclude_files;
	struct op_words disassembler_options;
	char *command_line;
	char *output_dir; /* or NULL for stdout */
	double threshold;
	enum op_when own_code;
	enum op_when colour;
	bool no_pager;
	bool source;
	bool assembly;
	bool has_context;
	unsigned context;
};

void op_annotate_request_deinit(struct op_annotate_request *request);

#endif
