#include "daemon/source/perf/plan.h"
#include "daemon/source/perf/refusal.h"
#include "daemon/source/perf/shortfall.h"
#include "libutil/units.h"
#include "tests/unit/machine.h"

static struct op_event parse(const char *spec)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	load_type(&catalogue, "generic");
	return parse_event(&catalogue, spec);
}

TEST(generic_events_have_the_kernels_codes)
{
	static const struct {
		const char *name;
		uint32_t type;
		uint64_t config;
	} known[] = {
		{ "default", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
		{ "Cpu_Cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
		{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
		{ "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
		{ "CACHE_MISSES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
		{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
		{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
		{ "bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
		{ "stalled-cycles-frontend", PERF_TYPE_HARDWARE,
		  PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
		{ "stalled-cycles-backend", PERF_TYPE_HARDWARE,
		  PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
		{ "L1-dcache-load-misses", PERF_TYPE_HW_CACHE,
		  PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_RESULT_MISS << 16 },
		{ "LLC-stores", PERF_TYPE_HW_CACHE,
		  PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_OP_WRITE << 8 },
		{ "iTLB-loads", PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_ITLB },
		{ "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
		{ "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
		{ "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
		{ "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
		{ "context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
		{ "cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
		{ "minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
		{ "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
		{ "alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
		{ "emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
	};

	for (size_t i = 0; i < OP_COUNT_OF(known); i++) {
		auto_event struct op_event event = parse(known[i].name);

		assert_int_equal(event.type, known[i].type);
		assert_int_equal(event.config, known[i].config);
		assert_int_equal(event.frequency, 997);
	}
}

TEST(a_count_wins_over_the_frequency_and_reaches_the_attr)
{
	auto_event struct op_event event = parse("CPU_CYCLES:255:0:150000:0:0:1");
	struct op_plan plan = { .target.kind = OP_TARGET_COMMAND };
	struct perf_event_attr attr =
		op_plan_sample_attr(&plan, &event, event.setup.encodings.items);

	assert_int_equal(attr.sample_period, 150000);
	assert_true(attr.exclude_kernel && !attr.exclude_user && attr.inherit && !attr.freq);
	assert_false(attr.sample_type & PERF_SAMPLE_PERIOD);
}

TEST(cycles_become_the_like_period_but_at_most_4_khz)
{
	auto_event struct op_event slow = parse("cycles:5000000");
	auto_event struct op_event fast = parse("cycles:100000");

	op_event_replace_with_clock(&slow, 2500000);
	op_event_replace_with_clock(&fast, 2500000);
	assert_int_equal(slow.period, 2000000);
	assert_int_equal(fast.period, 250000);
	assert_string_equal(fast.replaced_name, "cycles");
	assert_true(op_event_is_clock(&fast));
}

static const char *advice_for(const char *spec, struct op_shortfall shortfall, char *text,
			      size_t size)
{
	auto_event struct op_event event = parse(spec);
	op_auto(op_notices_deinit) struct op_notices notices = OP_NOTICES_INIT;

	op_explain_throttling(&event, &shortfall, &notices);
	op_explain_multiplexing(&event, &shortfall, &notices);
	snprintf(text, size, "%s", notices.list.count ? notices.list.items[0].text : "");
	return text;
}

TEST(throttling_is_told_with_a_rate_that_avoids_it)
{
	/* Half of the second was sampled, at 10,000 samples a second. */
	struct op_shortfall throttled = {
		{ OP_SECOND, OP_SECOND }, OP_SECOND / 2, 500000000, 1250
	};
	char text[256];

	assert_contains(
		advice_for("cycles:100000", throttled, text, sizeof(text)),
		"allows 1250 samples a second (kernel.perf_event_max_sample_rate); a count of "
		"1600000 would");
	assert_contains(advice_for("cycles", throttled, text, sizeof(text)),
			"--frequency=490 would");
	assert_contains(advice_for("cpu-clock:100000", throttled, text, sizeof(text)),
			"--frequency=620 would");
}

TEST(time_without_a_counter_is_told)
{
	char text[256];

	assert_string_equal(advice_for("cycles", (struct op_shortfall){ .time = { 1000, 995 } },
				       text, sizeof(text)),
			    "");
	assert_contains(advice_for("cycles", (struct op_shortfall){ .time = { 1000, 570 } }, text,
				   sizeof(text)),
			"had one for 57% of the time");
	assert_contains(advice_for("cycles", (struct op_shortfall){ .time = { 1000, 0 } }, text,
				   sizeof(text)),
			"never got a counter");
}

TEST(weights_are_scaled_by_each_windows_time_on_a_counter)
{
	op_auto(op_window_deinit) struct op_window window = { .event_times = { { 400, 100 },
									       { 400, 399 } } };

	op_window_add_samples(&window, &(struct op_entry_key){ .event = 0 }, 3, 3000);
	op_window_add_samples(&window, &(struct op_entry_key){ .event = 1 }, 3, 3000);
	op_window_scale_weights(&window);
	assert_int_equal(window.entries.items[0].count, 3);
	assert_int_equal(window.entries.items[0].weight, 12000);
	assert_int_equal(window.entries.items[1].weight, 3000);
}

TEST(cpu_numbers_may_have_gaps)
{
	static const int expected[] = { 0, 2, 3, 4, 5 };
	auto_vector struct op_cpu_list cpus = { 0 };
	struct op_error err;

	write_text("sys/devices/system/cpu/online", "0,2-5\n");
	assert_ok(op_cpu_list_read(".", "online", &cpus, &err));
	assert_int_equal(cpus.count, OP_COUNT_OF(expected));
	assert_memory_equal(cpus.items, expected, sizeof(expected));
	assert_fails(op_cpu_list_parse("3-1", &cpus, &err), "CPU list");
}

TEST(a_refusal_is_explained_by_the_state_of_the_machine)
{
	auto_event struct op_event event = parse("cpu-clock:0:0:0:1");
	struct op_target command = { OP_TARGET_COMMAND, .pid = 7 };
	struct op_error err;

	write_text("proc/sys/kernel/perf_event_paranoid", "4\n");
	write_text("proc/self/status", "Name:\tx\nCapEff:\t0000000000000000\nSeccomp:\t2\n");
	assert_fails(op_explain_refusal(".", EACCES, &event, command, &err),
		     "perf_event_paranoid=2");

	write_text("proc/self/status", "Name:\tx\nCapEff:\t000001ffffffffff\n");
	assert_fails(op_explain_refusal(".", EACCES, &event, command, &err), "security module");

	write_text("proc/self/uid_map", "0 100000 65536\n");
	assert_fails(op_explain_refusal(".", EACCES, &event, command, &err), "user namespace");
}
