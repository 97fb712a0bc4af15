#include "pp/source/odb/format.h"

#include "libop/odb/jit_symbols.h"
#include "libop/odb/session.h"
#include "libop/session/write/directory.h"
#include "pp/query/finder.h"
#include "pp/source/odb/locator.h"
#include "pp/source/segments/select.h"

static int open_session(struct op_open_session *session, const struct op_query *query,
			struct op_error *err)
{
	if (!op_odb_session_exists(session->path))
		return op_fail_as(err, OP_ERROR_NOT_FOUND,
				  "it has none of OProfile's sample files");

	op_auto(op_finder_deinit) struct op_finder finder = { .query = query };
	struct op_odb_session *odb = op_new(struct op_odb_session);

	session->format_state = odb;
	session->is_recording = false;
	if (op_odb_session_read(odb, session->path, op_locate_odb_image, &finder, err) < 0)
		return -1;
	op_vector_push(&session->manifest.runs, op_run_copy(&odb->run));
	*op_vector_add(&session->manifest.segments) = (struct op_segment_info){
		.number = 1,
		.run = odb->run.number,
		.first_sequence = 1,
		.start_ns = odb->run.start_ns,
		.next_sequence = 2,
		.end_ns = odb->run.end_ns,
		.samples = odb->window.ledger.counts[OP_STORED],
	};
	return 0;
}

static void close_session(struct op_open_session *session)
{
	if (session->format_state)
		op_odb_session_deinit(session->format_state);
	free(op_take(&session->format_state));
}

static struct op_segment *open_segment(const struct op_open_session *session,
				       const struct op_segment_info *info, struct op_error *err)
{
	const struct op_odb_session *odb = session->format_state;

	(void)info;
	(void)err;
	return op_segment_of_window(&odb->run, &odb->window);
}

static void list_files(const struct op_open_session *session, const struct op_query *query,
		       struct op_words *paths)
{
	const struct op_odb_session *odb = session->format_state;
	auto_segment struct op_segment *segment = op_segment_of_window(&odb->run, &odb->window);

	op_each (source, &odb->sources) {
		struct op_entry_key key = { .image = source->image,
					    .context = source->context,
					    .event = source->event };
		const struct op_odb_image *image = &odb->images.items[source->image];

		if (!op_query_selects(query, segment, &key))
			continue;
		op_words_add(paths, source->path);

		/* The symbols of JIT code lie among the sample files. */
		if (op_image_traits(image->kind)->is_per_process && image->located)
			op_words_add(paths, image->located + strlen(session->path) + 1);
	}
	op_words_sort(paths);
	op_odb_list_statistics(session->path, paths);
}

static struct op_located_image locate_image(const struct op_open_session *session, uint32_t id)
{
	const struct op_odb_session *odb = session->format_state;
	const struct op_odb_image *image = &odb->images.items[id];

	return (struct op_located_image){ image->located, image->caution };
}

static void list_cautions(const struct op_open_session *session, struct op_words *cautions)
{
	const struct op_odb_session *odb = session->format_state;

	op_each (image, &odb->images) {
		if (image->caution)
			op_words_add(cautions, image->caution);
	}
}

static int read_jit_code(const char *path, struct op_jit_code *code, struct op_error *err)
{
	auto_buffer struct op_buffer perf_map = { 0 };

	if (op_odb_read_jit_symbols(path, &perf_map, err) < 0)
		return -1;

	struct op_cursor text = op_buffer_cursor(&perf_map);

	op_perf_map_parse(code, &text, 0);
	op_jit_code_finish(code);
	return 0;
}

static const char *const companions[] = {
	"abi",
	OP_SAMPLES_DIR "/oprofiled.log",
	OP_SAMPLES_DIR "/operf.log",
	NULL,
};

const struct op_session_format op_odb_format = {
	.foreign_writer = "OProfile",
	.is_at = op_odb_session_exists,
	.open = open_session,
	.open_segment = open_segment,
	.list_files = list_files,
	.close = close_session,
	.locate_image = locate_image,
	.list_cautions = list_cautions,
	.read_jit_code = read_jit_code,
	.companions = companions,
};
