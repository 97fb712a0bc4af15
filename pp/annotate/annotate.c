#include "pp/annotate/annotate.h"

#include "libutil/progress.h"
#include "pp/annotate/printer.h"

int op_annotate(const struct op_annotate_request *request, struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	auto_bodies struct op_bodies bodies = { 0 };

	op_progress_begin();

	int result = op_profile_load(&profile, &request->query, err);

	op_progress_end();
	op_profile_print_warnings(&profile, false);
	if (result < 0)
		return -1;
	op_bodies_build(&bodies, &profile);

	struct op_page page = {
		.request = request,
		.profile = &profile,
		.bodies = &bodies,
		.sources = { .profile = &profile,
			     .query = &request->query,
			     .search = &request->search },
		.out = stdout,
		.is_terminal = !request->output_dir && isatty(STDOUT_FILENO),
	};

	page.is_coloured = page.is_terminal && !*(getenv("NO_COLOR") ?: "") &&
			   strcmp(getenv("TERM") ?: "", "dumb") != 0;
	result = request->assembly ? op_page_print_assembly(&page, err) :
				     op_page_print_source(&page, err);
	op_page_finish(&page);
	op_sources_deinit(&page.sources);
	return result < 0 ? -1 : op_finish_output(stdout, err);
}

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
