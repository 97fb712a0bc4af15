/* Vendors' JSON lists, laid out as perf and Intel publish them. The events are made up. */
#include "libop/event/encoder.h"
#include "tests/unit/machine.h"

#ifdef HAVE_JANSSON

#define INTEL_FORMAT                                                                    \
	"format/event", "config:0-7\n", "format/umask", "config:8-15\n", "format/edge", \
		"config:18\n", "format/inv", "config:23\n", "format/cmask", "config:24-31\n"

enum { FUTURE_MODEL = 0xf3, ATOM_TYPE = 10 };

static void load_with(struct op_catalogue *catalogue, const char *directory)
{
	setenv("OPROFILE_EVENTS_DIR", directory, true);
	load_machine(catalogue);
}

/* The tests are not installed, so the event files that every CPU has are linked in. */
static void link_generic_events(const char *directory)
{
	auto_free char *generic = op_format("%s/generic", directory);
	auto_free char *types = op_format("%s/cpus", directory);

	assert_return_code(symlink(OP_SOURCE_DIR "/events/generic", generic), errno);
	assert_return_code(symlink(OP_SOURCE_DIR "/events/cpus", types), errno);
}

static void assert_encoded(struct op_catalogue *catalogue, const char *spec, int cpu,
			   uint64_t config, uint64_t config1)
{
	auto_event struct op_event event = parse_event(catalogue, spec);
	const struct op_encoding *encoding = op_encoding_for_cpu(&event.setup.encodings, cpu);

	assert_non_null(encoding);
	assert_int_equal(encoding->config[0], config);
	assert_int_equal(encoding->config[1], config1);
}

static void fake_future_intel(void)
{
	fake_x86_cpus(3, "GenuineIntel", 6, FUTURE_MODEL);
	fake_pmu("cpu", PERF_TYPE_RAW, FILES(INTEL_FORMAT));
}

TEST(perfs_tree_gives_the_events_of_this_model_and_stepping)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_future_intel();
	write_text("tree/arch/x86/mapfile.csv", "Family-model,Version,Filename,EventType\n"
						"GenuineIntel-6-F3-[01234],v1,early,core\n"
						"GenuineIntel-6-(F2|F3),v1,late,core\n");
	write_text("tree/arch/x86/early/cache.json", "[{\"EventName\": \"EARLY\"}]");
	write_text("tree/arch/x86/late/cache.json",
		   "\xef\xbb\xbf[\r\n"
		   "{\"EventName\": \"PIPE.STALLS\", \"EventCode\": \"0xA3\", \"UMask\": \"0x4\","
		   " \"CounterMask\": \"4\", \"Invert\": \"1\", \"EdgeDetect\": \"0\"},\r\n"
		   "{\"EventName\": \"FAR.READS\", \"EventCode\": \"0xB7, 0xBB\", \"UMask\": \"1\","
		   " \"MSRIndex\": \"0x1a6,0x1a7\", \"MSRValue\": \"0x10001\"},\r\n"
		   "{\"EventName\": \"INST_RETIRED.ANY\", \"UMask\": \"0x1\"},\r\n"
		   "{\"EventName\": \"UNC_BUS\", \"EventCode\": \"0x1\", \"Unit\": \"iMC\"},\r\n"
		   "{\"MetricName\": \"IPC\", \"MetricExpr\": \"a / b\"}]\r\n");
	link_generic_events("tree");
	load_with(&catalogue, "tree");
	assert_encoded(&catalogue, "pipe.stalls", 0, 0x48004a3, 0);
	assert_encoded(&catalogue, "PIPE.STALLS:100000:0:0:1", 0, 0x48004a3, 0);
	assert_encoded(&catalogue, "far.reads:u", 0, 0x1b7, 0x10001);
	assert_encoded(&catalogue, "inst_retired.any", 0, 0xc0, 0);
	assert_refused(&catalogue, "early", "early");
	assert_refused(&catalogue, "unc_bus", "unc_bus");
}

TEST(intels_tree_gives_each_kind_of_core_its_own_list)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_x86_cpus(3, "GenuineIntel", 6, FUTURE_MODEL);
	fake_pmu("cpu_core", PERF_TYPE_RAW, FILES(INTEL_FORMAT, "cpus", "0-1\n"));
	fake_pmu("cpu_atom", ATOM_TYPE, FILES(INTEL_FORMAT, "cpus", "2-3\n"));
	write_text("perfmon/mapfile.csv",
		   "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role "
		   "Name\r\n"
		   "GenuineIntel-6-F3,V1,/NEW/events/uncore.json,uncore,,,\r\n"
		   "GenuineIntel-6-F3,V1,/NEW/events/small.json,hybridcore,0x20,0x1,Atom\r\n"
		   "GenuineIntel-6-F3,V1,/NEW/events/big.json,hybridcore,0x40,0x1,Core\r\n");
	write_text("perfmon/NEW/events/small.json", "{\"Header\": {}, \"Events\": [{\"EventName\": "
						    "\"A.B\", \"EventCode\": \"0x11\"}]}");
	write_text("perfmon/NEW/events/big.json", "{\"Header\": {}, \"Events\": [{\"EventName\": "
						  "\"A.B\", \"EventCode\": \"0x22\"}]}");
	link_generic_events("perfmon");
	load_with(&catalogue, "perfmon");
	assert_encoded(&catalogue, "a.b", 0, 0x22, 0);
	assert_encoded(&catalogue, "a.b", 3, 0x11, 0);
}

TEST(an_arm_list_may_refer_to_the_standard_events)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_arm_cpus(0, 1, 0x41, 8, 0xdff);
	fake_pmu("armv8_pmuv3_0", 8, FILES("format/event", "config:0-15\n", "cpus", "0-1\n"));
	write_text("tree/arm64/mapfile.csv", "# A comment\n0x00000000410fdff0,v1,arm/new,core\n");
	write_text("tree/arm64/common.json",
		   "[{\"EventName\": \"SOME_REFILL\", \"EventCode\": \"0x4321\"}]");
	write_text("tree/arm64/arm/new/cache.json", "[{\"ArchStdEvent\": \"some_refill\"}]");
	link_generic_events("tree");
	load_with(&catalogue, "tree");
	assert_encoded(&catalogue, "SOME_REFILL", 1, 0x4321, 0);
}

TEST(a_bad_list_is_named_with_the_place_of_its_fault)
{
	static const char *const cases[][2] = {
		{ "[\n{\"EventName\": ", "list.json:2: this is not JSON" },
		{ "[{\"EventName\": \"A\", \"UMask\": \"x\"}]", "list.json: A: UMask" },
		{ "[{\"ArchStdEvent\": \"B\"}]", "refers to the standard event B" },
	};

	fake_future_intel();
	write_text("lists/list.json", "[]");
	link_generic_events("lists");
	setenv("OPROFILE_EVENTS_DIR", "lists", true);
	for (size_t i = 0; i < OP_COUNT_OF(cases); i++) {
		auto_catalogue struct op_catalogue catalogue = { 0 };
		struct op_error err;

		write_text("lists/list.json", cases[i][0]);
		assert_fails(op_catalogue_load(&catalogue, ".", &err), cases[i][1]);
	}
}

#else

TEST(vendor_lists_are_not_tested_without_jansson)
{
	skip();
}

#endif
