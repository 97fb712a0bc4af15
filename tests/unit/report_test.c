/* opreport's layouts, to the character, on a session with known numbers. */
#include "pp/report/report.h"
#include "pp/view/layout.h"
#include "tests/unit/fake_session.h"
#include "tests/unit/unit.h"

#define PREAMBLE                                         \
	"CPU: Test CPU, speed 2596.12 MHz (estimated)\n" \
	"Counted cycles events (Cycles) with a unit mask of 0x00 (No unit mask) count 1000\n"

static void record_plain(void)
{
	record_samples(0, (const struct fake_sample[]){ { PROGRAM, 0x110, 450, .tid = 1 },
							{ PROGRAM, 0x104, 150, .tid = 1 },
							{ LIBRARY, 0x100, 300, .tid = 1 },
							{ PROGRAM, 0x200, 95, .tid = 1 },
							{ LIBRARY, 0x900, 5, .tid = 1 },
							{ 0 } });
}

/* On failure, expected is part of the message. */
static void expect(struct op_report_request request, const char *expected)
{
	auto_buffer struct op_buffer output = { 0 };
	struct op_error err;

	request.query.session_dir = "data";
	request.output_path = "output";
	if (op_report_prepare(&request, false, &err) < 0 || op_report(&request, &err) < 0) {
		assert_contains(err.message, expected);
		return;
	}
	assert_return_code(op_read_file(AT_FDCWD, "output", 1 << 20, &output), errno);
	assert_string_equal(op_buffer_text(&output), expected);
}

#define REQUEST(...) ((struct op_report_request){ __VA_ARGS__ })

TEST(the_summary_nests_images_under_their_application)
{
	record_plain();
	expect(REQUEST(.options.symbols = false), PREAMBLE "      cycles:1000|\n"
							   "  samples|      %|\n"
							   "------------------\n"
							   "     1000 100.000 demo\n"
							   "\t      cycles:1000|\n"
							   "\t  samples|      %|\n"
							   "\t------------------\n"
							   "\t      695 69.5000 demo\n"
							   "\t      305 30.5000 libdemo.so\n");
	expect(REQUEST(.query.merge = OP_MERGE_LIBRARIES,
		       .options = { .no_header = true, .ordering.whole_paths = true }),
	       "      695 69.5000 /opt/demo\n"
	       "      305 30.5000 /opt/libdemo.so\n");
}

TEST(symbols_with_running_totals_and_a_threshold)
{
	record_plain();
	expect(REQUEST(.options = { .symbols = true, .accumulated = true, .threshold = 9.5 }),
	       PREAMBLE
	       "samples  cum. samples  %        cum. %     image name               symbol name\n"
	       "600      600           60.0000  60.0000    demo                     heavy\n"
	       "300      900           30.0000  90.0000    libdemo.so               work(int, "
	       "int)\n"
	       "95       995            9.5000  99.5000    demo                     light\n");
}

TEST(details_list_addresses_upwards_as_shares_of_the_symbol)
{
	record_plain();
	expect(REQUEST(.query.exclude_dependent = true,
		       .options = { .symbols = true, .details = true, .show_address = true }),
	       PREAMBLE "vma      samples  %        symbol name\n"
			"00001100 600      86.3309  heavy\n"
			"  00001104 150      25.0000\n"
			"  00001110 450      75.0000\n"
			"00001200 95       13.6691  light\n"
			"  00001200 95       100.000\n");
}

TEST(rows_sort_by_the_keys_given_and_in_reverse)
{
	struct op_ordering ordering = { { OP_SORT_IMAGE, OP_SORT_SYMBOL }, 2, .reverse = true };

	record_plain();
	expect(REQUEST(.query.name_style = OP_NAMES_MANGLED,
		       .options = { ordering, .symbols = true, .no_header = true }),
	       "300      30.0000  libdemo.so               _Z4workii\n"
	       "5         0.5000  libdemo.so               (no symbol)\n"
	       "95        9.5000  demo                     light\n"
	       "600      60.0000  demo                     heavy\n");
}

TEST(order_percentages_and_thresholds_go_by_weight)
{
	record_samples(0, (const struct fake_sample[]){ { PROGRAM, 0x100, 10, 7500, .tid = 1 },
							{ PROGRAM, 0x200, 90, 2500, .tid = 1 },
							{ 0 } });
	expect(REQUEST(.options.symbols = true, .options.no_header = true),
	       "10       75.0000  heavy\n"
	       "90       25.0000  light\n");
	expect(REQUEST(.options = { .symbols = true, .no_header = true, .threshold = 50 }),
	       "10       75.0000  heavy\n");
}

TEST(idle_is_the_idle_task_in_the_idle_loop_and_nothing_else)
{
	record_samples(0, (const struct fake_sample[]){ { KERNEL, 0x100, 60, .tid = 0 },
							{ KERNEL, 0x200, 30, .tid = 0 },
							{ KERNEL, 0x100, 10, .tid = 1 },
							{ 0 } });
	expect(REQUEST(.options.symbols = true), PREAMBLE
	       "Idle: 60.00% of the total (60 samples), left out of the rows and percentages\n"
	       "samples  %        image name               app name                 symbol name\n"
	       "30       75.0000  vmlinux                  vmlinux                  net_rx_action\n"
	       "10       25.0000  vmlinux                  demo                     "
	       "native_safe_halt\n");
}

TEST(events_stand_side_by_side_in_order_of_their_names)
{
	record_samples(0, (const struct fake_sample[]){ { PROGRAM, 0x100, 3, .tid = 1 },
							{ PROGRAM, 0x200, 4, .tid = 1, .event = 1 },
							{ 0 } });
	expect(REQUEST(.options.symbols = false),
	       "CPU: Test CPU, speed 2596.12 MHz (estimated)\n"
	       "Counted cache-references events (Refs) with a unit mask of 0x00 (No unit mask) "
	       "count 500\n"
	       "Counted cycles events (Cycles) with a unit mask of 0x00 (No unit mask) count 1000\n"
	       "cache-referenc...|      cycles:1000|\n"
	       "  samples|      %|  samples|      %|\n"
	       "------------------------------------\n"
	       "        4 100.000         3 100.000 demo\n");
}

TEST(only_one_of_thread_and_cpu_can_stand_side_by_side)
{
	record_samples(OP_CONTEXT_HAS_THREAD | OP_CONTEXT_HAS_CPU,
		       (const struct fake_sample[]){ { PROGRAM, 0x100, 3, .tid = 2, .cpu = 0 },
						     { PROGRAM, 0x200, 1, .tid = 1, .cpu = 5 },
						     { 0 } });
	expect(REQUEST(.options.symbols = true), "add up with --merge=cpu");
	expect(REQUEST(.options.symbols = true, .query.merge = OP_MERGE_CPU),
	       PREAMBLE "Processes with a thread ID of 1\n"
			"Processes with a thread ID of 2\n"
			"samples  %        samples  %        symbol name\n"
			"1        100.000  0              0  light\n"
			"0              0  3        100.000  heavy\n");
	expect(REQUEST(.query.merge = OP_MERGE_TID),
	       PREAMBLE "Samples on CPU 0\n"
			"Samples on CPU 5\n"
			"            cpu:0|            cpu:5|\n"
			"  samples|      %|  samples|      %|\n"
			"------------------------------------\n"
			"        3 100.000         1 100.000 demo\n");
}

TEST(percentages_are_always_seven_characters)
{
	assert_string_equal(op_show_percent(0, 5).text, "      0");
	assert_string_equal(op_show_percent(1, 1000000).text, "1.0e-04");
	assert_string_equal(op_show_percent(1, 3).text, "33.3333");
	assert_string_equal(op_show_percent(99999999, 100000000).text, "100.000");
}

#define RULE "-------------------------------------------------------------------------------\n"

TEST(the_call_graph_has_oprofiles_layout)
{
	record_calls();
	expect(REQUEST(.options.call_graph = true),
	       PREAMBLE "samples  %        image name               symbol name\n" RULE
			"  1        14.2857  demo                     light\n"
			"  6        85.7143  demo                     heavy\n"
			"7        70.0000  libdemo.so               work(int, int)\n"
			"  7        100.000  libdemo.so               work(int, int) [self]\n" RULE
			"  9        100.000  demo                     light\n"
			"3        30.0000  demo                     heavy\n"
			"  6        66.6667  libdemo.so               work(int, int)\n"
			"  3        33.3333  demo                     heavy [self]\n" RULE
			"  1        100.000  demo                     light\n"
			"0              0  demo                     light\n"
			"  9        81.8182  demo                     heavy\n"
			"  1         9.0909  demo                     light\n"
			"  1         9.0909  libdemo.so               work(int, int)\n"
			"  0              0  demo                     light [self]\n" RULE);
}

TEST(inclusive_totals_count_recursion_once)
{
	record_calls();
	expect(REQUEST(.options.inclusive = true), PREAMBLE
	       "samples  %        total    total %  image name               symbol name\n"
	       "0              0  10       100.000  demo                     light\n"
	       "3        30.0000  9        90.0000  demo                     heavy\n"
	       "7        70.0000  7        70.0000  libdemo.so               work(int, int)\n");
}
