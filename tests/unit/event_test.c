#include "daemon/perf/refusal.h"
#include "libop/event/cpu.h"
#include "libop/event/spec.h"
#include "tests/unit/unit.h"

#define auto_catalogue op_auto(op_catalogue_deinit)
#define auto_event op_auto(op_event_deinit)

static struct op_event parse(const char *spec)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };
	struct op_event event = { 0 };
	struct op_error err;

	assert_ok(op_catalogue_load_from(&catalogue, OP_SOURCE_DIR "/events", "generic", &err));
	assert_ok(op_event_parse(&catalogue, spec, 997, &event, &err));
	return event;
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

TEST(event_files_are_read_as_people_save_them)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };
	struct op_error err;

	write_text("top/events", "\xef\xbb\xbf# mine\r\n\r\nINCLUDE: a\r\ninclude:a\r\n");
	write_text("a/events", "  Name:one\tEVENT:0X1f  : the first: really \r\nname:two event:2");
	assert_ok(op_catalogue_load_from(&catalogue, ".", "top", &err));
	assert_int_equal(catalogue.count, 2);
	assert_int_equal(catalogue.items[0].code, 0x1f);
	assert_string_equal(catalogue.items[0].description, "the first: really");

	write_text("a/events", "\nname:one event:zero");
	assert_fails(op_catalogue_load_from(&catalogue, ".", "top", &err), "a/events:2: \"zero\"");
	write_text("a/events", "include:top");
	assert_fails(op_catalogue_load_from(&catalogue, ".", "top", &err), "top includes itself");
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
	struct op_target command = { OP_TARGET_COMMAND, 7 };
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
