/* ocount's arithmetic and layouts, on readings that need a PMU to come by. */
#include "daemon/ocount/output.h"
#include "libutil/json.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"

struct fixture {
	struct op_event_list events;
	struct op_readings readings;
	bool separated;
	uint64_t elapsed_ns;
	uint64_t interval_ns;
	struct op_buffer output;
};

static void fixture_deinit(struct fixture *fixture)
{
	op_event_list_deinit(&fixture->events);
	op_readings_deinit(&fixture->readings);
	op_buffer_deinit(&fixture->output);
}

#define auto_fixture op_auto(fixture_deinit)

/* pmus is a comma list of the kinds of core, or "" for all cores. */
static struct op_event *add_event(struct fixture *fixture, const char *label, const char *pmus)
{
	struct op_event *event = op_vector_add(&fixture->events);
	auto_words struct op_words kinds = { 0 };

	*event = (struct op_event){ .type = PERF_TYPE_RAW, .kernel = true, .user = true };
	event->setup.label = op_strdup(label);
	event->setup.listed_name = op_strdup(label);
	op_words_add_list(&kinds, pmus);
	op_each (kind, &kinds) {
		struct op_encoding *encoding = op_vector_add(&event->setup.encodings);

		encoding->scope = OP_SOME_CORES;
		snprintf(encoding->pmu, sizeof(encoding->pmu), "%s", *kind);
	}
	if (!event->setup.encodings.items)
		op_vector_add(&event->setup.encodings);
	return event;
}

static void add_site(struct fixture *fixture, int id)
{
	op_vector_add(&fixture->readings)->id = id;
}

static struct op_reading *add_reading(struct fixture *fixture, uint64_t value, uint64_t running_ns,
				      uint64_t enabled_ns)
{
	struct op_site_readings *site = &fixture->readings.items[fixture->readings.count - 1];
	struct op_reading *reading = op_vector_add(site);

	*reading = (struct op_reading){ true, value, enabled_ns, running_ns };
	return reading;
}

static const char *show(struct fixture *fixture, op_count_format *format)
{
	op_auto(op_tally_deinit) struct op_tally tally = { 0 };
	struct op_count_target target = { .path = "/bin/demo" };
	struct op_notice_list notices = { 0 };
	struct op_count_block block = { .target = &target,
					.tally = &tally,
					.notices = &notices,
					.ended_at = 1700000000370 * OP_MILLISECOND,
					.elapsed_ns = fixture->elapsed_ns,
					.interval_ns = fixture->interval_ns };

	op_tally_init(&tally, &fixture->events, &fixture->readings, fixture->separated);
	fixture->output.count = 0;
	format(&fixture->output, &block);
	return op_buffer_text(&fixture->output);
}

#define table(fixture) show(fixture, op_format_counts_as_table)
#define csv(fixture) show(fixture, op_format_counts_as_csv)
#define json(fixture) show(fixture, op_format_counts_as_json)

TEST(ocount_lays_out_its_table_as_oprofile_does)
{
	auto_fixture struct fixture run = { .elapsed_ns = 3960 * OP_MILLISECOND };

	add_event(&run, "CPU_CLK_UNHALTED", "");
	add_event(&run, "INST_RETIRED:0x0:0:1", "");
	add_site(&run, 7);
	add_reading(&run, 5000000000, 10, 10);
	add_reading(&run, 999, 10, 10);
	assert_string_equal(table(&run),
			    "\nEvents were actively counted for 4.0 seconds.\n"
			    "Event counts (actual) for /bin/demo:\n"
			    "\tEvent                      Count                    % time counted\n"
			    "\tCPU_CLK_UNHALTED           5,000,000,000            100.00\n"
			    "\tINST_RETIRED:0x0:0:1       999                      100.00\n");
	run.elapsed_ns = 999;
	assert_contains(table(&run), "for 999 nanoseconds.");
	run.elapsed_ns = 59990 * OP_MILLISECOND;
	assert_contains(table(&run), "for  1 minute and 0 seconds.");
	run.elapsed_ns = 125 * OP_SECOND;
	assert_contains(table(&run), "for  2 minutes and 5 seconds.");

	run.separated = true;
	run.interval_ns = 500 * OP_MILLISECOND;
	assert_contains(table(&run), "\nCurrent time (seconds since epoch): 1700000000.3\nEvent c");
	assert_contains(table(&run), "\tEvent                      Task ID   Count ");
	run.interval_ns = OP_SECOND;
	assert_string_equal(csv(&run), "\ntimestamp,1700000000\n"
				       "7,CPU_CLK_UNHALTED,5000000000,100.00\n"
				       "7,INST_RETIRED:0x0:0:1,999,100.00\n");
}

TEST(ocount_scales_each_event_by_its_own_share)
{
	auto_fixture struct fixture run = { 0 };

	add_event(&run, "quarter", "");
	add_event(&run, "nearly-all", "");
	add_event(&run, "never", "");
	add_event(&run, "cpu/event=1,umask=2/", "");
	add_site(&run, 1);
	add_reading(&run, 100, 250, 1000);
	add_reading(&run, 1000, 995, 1000);
	add_reading(&run, 0, 0, 1000);
	add_reading(&run, UINT64_MAX / 2, 1, 1000);
	assert_string_equal(csv(&run), "\nquarter,400,25.00\nnearly-all,1000,99.50\n"
				       "never,,Event not counted\n"
				       "\"cpu/event=1,umask=2/\",18446744073709551615,0.10\n");
	assert_contains(table(&run), "Event counts (scaled)");
	assert_contains(table(&run), " -                        Event not counted\n");
	assert_contains(json(&run), "\"count\":400,\"scaled\":true,\"percent_counted\":25,"
				    "\"raw_count\":100,\"enabled_ns\":1000,\"running_ns\":250,");
	assert_contains(json(&run), "{\"event\":\"never\",\"count\":null,");
}

TEST(ocount_scales_each_site_before_adding_them_up)
{
	auto_fixture struct fixture run = { .readings.per_cpu = true };

	add_event(&run, "a", "");
	add_site(&run, 0);
	add_reading(&run, 900, 100, 1000);
	add_site(&run, 1);
	add_reading(&run, 1000, 1000, 1000);
	assert_string_equal(csv(&run), "\na,10000,55.00\n");

	add_site(&run, 2);
	add_reading(&run, 0, 0, 1000);
	assert_string_equal(csv(&run), "\na,15000,36.67\n");
}

TEST(ocount_tells_a_sleeping_thread_from_a_stopped_counter)
{
	auto_fixture struct fixture run = { 0 };

	add_event(&run, "a", "");
	add_site(&run, 1);
	add_reading(&run, 0, 0, 0);
	assert_string_equal(csv(&run), "\na,0,100.00\n");
	run.readings.per_cpu = true;
	assert_string_equal(csv(&run), "\na,,Event not counted\n");
}

TEST(ocount_does_not_scale_one_kind_of_core_to_cover_another)
{
	auto_fixture struct fixture run = { 0 };

	add_event(&run, "whole", "big,little");
	add_event(&run, "partial", "big")->setup.misses_cores = true;
	add_site(&run, 1);
	add_reading(&run, 600, 750, 1000);
	add_reading(&run, 100, 250, 1000);
	add_reading(&run, 60, 750, 1000);
	assert_string_equal(csv(&run), "\nbig/whole/,600,75.00\nlittle/whole/,100,25.00\n"
				       "big/partial/,60,75.00\n");
	assert_contains(table(&run), "(actual)");

	add_event(&run, "shared", "big,little");
	add_reading(&run, 300, 400, 1000);
	add_reading(&run, 50, 100, 1000);
	assert_contains(csv(&run), "\nbig/shared/,600,40.00\nlittle/shared/,100,10.00\n");
}

TEST(ocount_gives_a_cpu_only_the_rows_of_its_kind)
{
	auto_fixture struct fixture run = { .readings.per_cpu = true };

	add_event(&run, "a", "big,little");
	add_site(&run, 0);
	add_reading(&run, 10, 500, 1000);
	add_reading(&run, 0, 0, 0)->exists = false;
	add_site(&run, 4);
	add_reading(&run, 0, 0, 0)->exists = false;
	add_reading(&run, 7, 1000, 1000);
	assert_string_equal(csv(&run), "\nbig/a/,20,50.00\nlittle/a/,7,100.00\n");
	run.separated = true;
	assert_string_equal(csv(&run), "\n0,big/a/,20,50.00\n4,little/a/,7,100.00\n");
}

TEST(ocount_divides_only_like_by_like)
{
	auto_fixture struct fixture run = { 0 };

	add_event(&run, "c", "big,little")->meaning = OP_MEANS_CYCLES;
	add_event(&run, "i", "big,little")->meaning = OP_MEANS_INSTRUCTIONS;
	add_event(&run, "loads", "");
	add_event(&run, "misses", "")->setup.misses_of = op_strdup("loads");
	add_site(&run, 1);
	add_reading(&run, 100, 500, 1000);
	add_reading(&run, 100, 500, 1000);
	add_reading(&run, 300, 500, 1000);
	add_reading(&run, 50, 500, 1000);
	add_reading(&run, 400, 1000, 1000);
	add_reading(&run, 5, 500, 1000);
	assert_true(op_has_suffix(table(&run),
				  "\n\n\t3.00 instructions per cycle (big/i/ / big/c/)\n"
				  "\t0.50 instructions per cycle (little/i/ / little/c/)\n"
				  "\t2.50% miss rate (misses / loads)\n"));
	assert_contains(json(&run), "{\"kind\":\"miss_rate\",\"numerator\":\"misses\","
				    "\"denominator\":\"loads\",\"value\":0.025}]");
	assert_true(op_has_suffix(csv(&run), "\nmisses,10,50.00\n"));

	run.events.items[1].kernel = false;
	run.readings.items[0].items[4].value = 0;
	assert_contains(json(&run), "\"ratios\":[]");
}

TEST(ocount_gives_a_count_in_its_unit)
{
	auto_fixture struct fixture run = { .readings.per_cpu = true };
	struct op_event *energy = add_event(&run, "power/energy-pkg/", "power");

	energy->setup.encodings.items[0].scope = OP_UNCORE;
	energy->setup.unit = op_strdup("Joules");
	energy->setup.scale = 0x1p-32;
	add_site(&run, 0);
	add_reading(&run, UINT64_C(5) << 31, 10, 10);
	assert_contains(table(&run), "\n\n\t2.50 Joules (power/energy-pkg/)\n");
	assert_contains(json(&run), "\"pmu\":\"power\",\"value\":2.5,\"unit\":\"Joules\"}");
}

TEST(ocount_writes_a_block_as_one_line_of_json)
{
	auto_fixture struct fixture run = { .separated = true, .elapsed_ns = 5 };

	add_event(&run, "c", "")->meaning = OP_MEANS_CYCLES;
	add_event(&run, "i", "")->meaning = OP_MEANS_INSTRUCTIONS;
	add_site(&run, 7);
	add_reading(&run, 4, 10, 10);
	add_reading(&run, 3, 5, 10);
	assert_string_equal(
		json(&run),
		"{\"format\":\"opscope-counts\",\"version\":1,"
		"\"target\":{\"kind\":\"command\",\"path\":\"/bin/demo\",\"command\":[]},"
		"\"time\":1700000000.370,\"elapsed_ns\":5,\"counts\":["
		"{\"event\":\"c\",\"tid\":7,\"count\":4,\"scaled\":false,\"percent_counted\":100,"
		"\"raw_count\":4,\"enabled_ns\":10,\"running_ns\":10,"
		"\"kernel\":true,\"user\":true},"
		"{\"event\":\"i\",\"tid\":7,\"count\":6,\"scaled\":true,\"percent_counted\":50,"
		"\"raw_count\":3,\"enabled_ns\":10,\"running_ns\":5,"
		"\"kernel\":true,\"user\":true}],"
		"\"ratios\":[{\"kind\":\"ipc\",\"tid\":7,\"numerator\":\"i\",\"denominator\":\"c\","
		"\"value\":1.5}],\"notices\":[]}\n");
}

TEST(json_strings_are_valid_and_harmless)
{
	static const char *const cases[][2] = {
		{ NULL, "null" },
		{ "a\"\\\n\x7f", "\"a\\\"\\\\\\u000a\\u007f\"" },
		{ "\xc3\xa9\xf0\x9f\x98\x80", "\"\xc3\xa9\xf0\x9f\x98\x80\"" },
		{ "\xc2\x9b\xe2\x80\xa8", "\"\\u009b\\u2028\"" },
		{ "\xc0\xa2", "\"\\ufffd\\ufffd\"" },
		{ "\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\"" },
		{ "\xf4\x90\x80\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\"" },
		{ "\xe2\x82\"\xe2", "\"\\ufffd\\ufffd\\\"\\ufffd\"" },
	};

	for (size_t i = 0; i < OP_COUNT_OF(cases); i++) {
		auto_buffer struct op_buffer out = { 0 };

		op_json_string(&out, NULL, cases[i][0]);
		assert_string_equal(op_buffer_text(&out), cases[i][1]);
	}
}
