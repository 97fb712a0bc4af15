#include "pp/annotate/request.h"

void op_annotate_request_deinit(struct op_annotate_request *request)
{
	op_query_deinit(&request->query);
	op_words_deinit(&request->search.directories);
	op_words_deinit(&request->search.bases);
	op_words_deinit(&request->include_files);
	op_words_deinit(&request->exclude_files);
	op_words_deinit(&request->disassembler_options);
	free(request->command_line);
	free(request->output_dir);
}
