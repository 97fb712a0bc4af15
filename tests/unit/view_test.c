/* Every view in the table, written into memory and into streams that fail. */
#include "pp/load/load.h"
#include "pp/report/report.h"
#include "pp/report/views.h"
#include "tests/unit/fake_session.h"
#include "tests/unit/unit.h"

static const struct example {
	const struct op_view *view;
	struct op_view_options options;
	const char *part; /* of what it writes for record_calls */
	enum op_grouped_by grouped_by;
} examples[] = {
	{ &op_summary_view, { .summary = true }, .part = "work" },
	{ &op_stats_view, { .stats = true }, .part = "100.00% of stacks reach their root" },
	{ &op_wakers_view, { .wakers = true }, .part = "100.0% woken by demo" },
	{ &op_branches_view, { .branches = true }, .part = "work(int, int)" },
	{ &op_call_graph_view, { .call_graph = true }, .part = "work(int, int) [self]" },
	{ &op_symbols_view, { .symbols = true }, .part = "3        30.0000  demo" },
	{ &op_threads_view,
	  { .symbols = false },
	  "10  100.00        1  demo",
	  OP_GROUPED_BY_THREAD },
	{ &op_processes_view,
	  { .symbols = false },
	  "100.00        1  demo --fast",
	  OP_GROUPED_BY_PROCESS },
	{ &op_applications_view, { .symbols = false }, .part = "7 70.0000 libdemo.so" },
	{ &op_json_view, { .inclusive = true }, .part = "\"total_samples\":[9]" },
	{ &op_csv_view, { .details = true }, .part = "\"heavy\",0x1100,3,3000,30.0000" },
	{ &op_xml_view, { .call_graph = true }, .part = "self=\"true\"" },
	{ &op_folded_view, { .symbols = false }, .part = ";light;heavy;work(int, int) 6\n" },
	{ &op_pprof_view, { .symbols = false }, .part = "\x1f\x8b" },
	{ &op_callgrind_view, { .symbols = false }, .part = "summary: 10000 10\n" },
	{ &op_firefox_view, { .symbols = false }, .part = "\"work(int, int)\"" },
	{ &op_speedscope_view, { .symbols = false }, .part = "{\"name\":\"work(int, int)\"" },
	{ &op_html_view, { .no_source = true }, .part = "type=\"application/gzip\"" },
};

struct report {
	struct op_report_request request;
	struct op_profile profile;
};

static void report_init(struct report *report, const struct example *example)
{
	struct op_report_request *request = &report->request;
	struct op_error err;

	request->options = example->options;
	request->options.command_line = "opreport";
	request->options.specification = "";
	request->query.session_dir = "data";
	request->query.grouped_by = example->grouped_by;
	request->query.wants_threads = example->grouped_by;
	request->output_path = "output";
	request->format = op_format_named(example->view->format, &err);
	assert_ok(op_report_prepare(request, false, &err));
	assert_ptr_equal(request->view, example->view);
	assert_ok(op_profile_load(&report->profile, &request->query, &err));
}

static void report_deinit(struct report *report)
{
	op_profile_deinit(&report->profile);
}

static int write_report(const struct report *report, FILE *out, struct op_error *err)
{
	const struct op_report_request *request = &report->request;

	if (op_view_check(request->view, &report->profile, &request->options, err) < 0)
		return -1;
	return op_view_write(request->view, &report->profile, &request->options, out, err);
}

/* The caller frees the result. */
static char *write_to_memory(const struct report *report, size_t *size)
{
	char *bytes = NULL;
	FILE *out = open_memstream(&bytes, size);
	struct op_error err;

	assert_ok(write_report(report, out, &err));
	assert_int_equal(fclose(out), 0);
	return bytes;
}

/* The write that passes the limit fails. Later ones succeed, so only the error flag tells. */
struct flaky_stream {
	size_t limit;
	int code;
	bool has_failed;
};

static ssize_t write_flakily(void *cookie, const char *bytes, size_t size)
{
	struct flaky_stream *stream = cookie;

	(void)bytes;
	if (!stream->has_failed && size > stream->limit) {
		stream->has_failed = true;
		errno = stream->code;
		return 0;
	}
	stream->limit -= OP_MIN(size, stream->limit);
	return (ssize_t)size;
}

static int write_to_flaky_stream(const struct report *report, size_t limit, int code,
				 struct op_error *err)
{
	struct flaky_stream stream = { .limit = limit, .code = code };
	FILE *out = fopencookie(&stream, "w", (cookie_io_functions_t){ .write = write_flakily });
	char buffer[128];

	assert_int_equal(setvbuf(out, buffer, _IOFBF, sizeof(buffer)), 0);

	int result = write_report(report, out, err);

	assert_true(stream.has_failed);
	fclose(out);
	return result;
}

TEST(every_view_in_the_table_has_an_example_here)
{
	size_t found = 0;

	for (const struct op_view *const *view = op_views; *view; view++) {
		/* These need a binary's code, so test_branches.py writes them. */
		if (*view == &op_llvm_sample_view || *view == &op_bolt_view)
			continue;
		assert_true(found < OP_COUNT_OF(examples));
		assert_ptr_equal(*view, examples[found++].view);
	}
	assert_int_equal(found, OP_COUNT_OF(examples));
}

TEST(every_view_writes_to_memory_what_it_writes_to_a_file)
{
	record_calls();
	for (size_t i = 0; i < OP_COUNT_OF(examples); i++) {
		op_auto(report_deinit) struct report report = { 0 };
		auto_buffer struct op_buffer file = { 0 };
		struct op_error err;
		size_t size;

		report_init(&report, &examples[i]);

		auto_free char *bytes = write_to_memory(&report, &size);

		assert_contains(bytes, examples[i].part);
		assert_ok(op_report(&report.request, &err));
		assert_return_code(op_read_file(AT_FDCWD, "output", 1 << 20, &file), errno);
		assert_int_equal(size, file.count);
		assert_memory_equal(bytes, file.items, size);
	}
}

TEST(every_view_fails_if_its_first_a_middle_or_its_last_write_does)
{
	record_calls();
	for (size_t i = 0; i < OP_COUNT_OF(examples); i++) {
		op_auto(report_deinit) struct report report = { 0 };
		struct op_error err;
		size_t size;

		report_init(&report, &examples[i]);
		free(write_to_memory(&report, &size));

		const size_t limits[] = { 0, size / 2, size - 1 };

		for (size_t j = 0; j < OP_COUNT_OF(limits); j++)
			assert_fails(write_to_flaky_stream(&report, limits[j], ENOSPC, &err),
				     "cannot write the output: No space left");
	}
}

TEST(no_view_fails_because_its_reader_has_had_enough)
{
	record_calls();
	for (size_t i = 0; i < OP_COUNT_OF(examples); i++) {
		op_auto(report_deinit) struct report report = { 0 };
		struct op_error err;

		report_init(&report, &examples[i]);
		assert_ok(write_to_flaky_stream(&report, 0, EPIPE, &err));
	}
}

static int write_half(const struct op_profile *profile, const struct op_view_options *options,
		      FILE *out, struct op_error *err)
{
	(void)profile;
	(void)options;
	fputs("the first half\n", out);
	return op_fail(err, "there is no second half");
}

TEST(a_view_that_fails_leaves_no_file)
{
	op_auto(report_deinit) struct report report = { 0 };
	const struct op_view failing = { .write = write_half };
	struct op_error err;

	record_calls();
	report_init(&report, &(struct example){ .view = &op_applications_view });
	report.request.view = &failing;
	assert_fails(op_report(&report.request, &err), "there is no second half");
	assert_int_equal(access("output", F_OK), -1);
}

TEST(a_view_that_refuses_the_profile_leaves_an_old_file_alone)
{
	op_auto(report_deinit) struct report report = { 0 };
	auto_buffer struct op_buffer file = { 0 };
	struct op_error err;

	record_samples(0, (const struct fake_sample[]){ { PROGRAM, 0x100, 1, .tid = 1 }, { 0 } });
	write_text("output", "an earlier report");
	report_init(&report, &(struct example){ .view = &op_folded_view });
	assert_fails(op_report(&report.request, &err), "has no call stacks");
	assert_return_code(op_read_file(AT_FDCWD, "output", 1 << 20, &file), errno);
	assert_string_equal(op_buffer_text(&file), "an earlier report");
}

TEST(folded_counts_add_up_even_if_each_stack_weighs_less_than_half_a_period)
{
	op_auto(report_deinit) struct report report = { 0 };
	uint64_t total = 0;
	size_t size;

	/* The period is 1000, so these five come to two periods. */
	record_samples(0, (const struct fake_sample[]){
				  { PROGRAM, 0x100, 1, 400, .tid = 1, .callers = { 0x210 } },
				  { PROGRAM, 0x200, 1, 400, .tid = 1, .callers = { 0x110 } },
				  { LIBRARY, 0x100, 1, 400, .tid = 1, .callers = { 0x210 } },
				  { LIBRARY, 0x200, 1, 400, .tid = 1, .callers = { 0x110 } },
				  { LIBRARY, 0x100, 1, 400, .tid = 1, .callers = { 0x110 } },
				  { 0 } });
	report_init(&report, &(struct example){ .view = &op_folded_view });

	auto_free char *text = write_to_memory(&report, &size);
	char *rest = NULL;

	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		total += strtoull(strrchr(line, ' '), NULL, 10);
	assert_int_equal(total, 2);
}
