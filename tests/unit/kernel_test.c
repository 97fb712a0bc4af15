/* Records that only some kernels and PMUs write, and code that the kernel makes at run time. */
#include "daemon/source/perf/decode.h"
#include "libop/event/libpfm.h"
#include "tests/unit/machine.h"
#include "tests/unit/pipeline.h"

#define RUN_TIME_CODE 0xffffffffc0000000ULL

TEST(samples_that_the_driver_discards_are_in_the_ledger)
{
	const struct {
		struct perf_event_header header;
		uint64_t lost;
		uint64_t trailer[3];
	} bytes = { { PERF_RECORD_LOST_SAMPLES, 0, sizeof(bytes) }, 5, { 0 } };
	struct op_decoded decoded = { 0 };

	assert_true(op_decode_record(&(struct op_record_layout){ .event_count = 1 }, &bytes,
				     sizeof(bytes), &decoded));

	/* The collector takes the larger of two counts of a ring's losses. Neither has these. */
	assert_int_not_equal(decoded.record.kind, OP_RECORD_LOST_SAMPLES);

	struct pipeline *pipeline = pipeline_start();

	feed(pipeline, decoded.record);
	assert_int_equal(pipeline_expect(pipeline, "").counts[OP_LOST], 5);
}

static struct pipeline *start_with_trampolines(void)
{
	write_text("proc/kallsyms", "ffffffff81000000 T _stext\nffffffff81001000 T _etext\n"
				    "ffffffffc0000000 t ftrace_trampoline\t[__builtin__ftrace]\n"
				    "ffffffffc0100000 t bpf_trampoline_42\t[bpf]\n");

	struct pipeline *pipeline = pipeline_start();

	feed(pipeline, (struct op_record){ .kind = OP_RECORD_UNLISTED_FUNCTIONS });
	return pipeline;
}

TEST(trampolines_from_before_the_recording_have_names_for_a_page_at_most)
{
	struct pipeline *pipeline = start_with_trampolines();

	feed_sample(pipeline, 0, 0, RUN_TIME_CODE + 0x10);
	feed_sample(pipeline, 0, 0, RUN_TIME_CODE + 0x100020);
	feed_sample(pipeline, 0, 0, RUN_TIME_CODE + 0x180000);
	pipeline_expect(pipeline, "0 swapper vmlinux [other kernel code]+ffffffffc0180000\n"
				  "0 swapper vmlinux bpf_trampoline_42+20\n"
				  "0 swapper vmlinux ftrace_trampoline+10\n");
}

TEST(a_trampoline_ends_where_a_later_program_begins)
{
	struct pipeline *pipeline = start_with_trampolines();
	uint64_t trampoline = RUN_TIME_CODE + 0x100000;

	feed_sample(pipeline, 0, 0, trampoline);
	feed(pipeline, (struct op_record){ OP_RECORD_KERNEL_FUNCTION,
					   .mapping = { .start = trampoline + 0x100,
							.end = trampoline + 0x200,
							.path = "bpf_prog_x" } });
	feed_sample(pipeline, 0, 0, trampoline + 0x300);
	pipeline_expect(pipeline, "0 swapper vmlinux [other kernel code]+ffffffffc0100300\n"
				  "0 swapper vmlinux bpf_trampoline_42+0\n");
}

/* The tables of older CPUs stand in for Alder Lake's, which libpfm 4.13 lacks. */
static void load_hybrid_intel(struct op_catalogue *catalogue, const char *cpus_table)
{
	struct op_encoding encoding;
	struct op_error ignored;

	if (op_libpfm_encode("glm::UOPS_RETIRED:ANY", &encoding, &ignored) < 0) {
		print_message("libpfm4 is missing, or has no tables for x86\n");
		skip();
	}
	fake_x86_cpus(7, "GenuineIntel", 6, 0x97);
	fake_pmu("cpu_core", PERF_TYPE_RAW, (const char *const[]){ "cpus", "0-3\n", NULL });
	fake_pmu("cpu_atom", 10, (const char *const[]){ "cpus", "4-7\n", NULL });
	write_text("events/cpus", cpus_table);
	write_link("events/generic", OP_SOURCE_DIR "/events/generic");
	write_link("events/i386", OP_SOURCE_DIR "/events/i386");
	setenv("OPROFILE_EVENTS_DIR", "events", true);
	load_machine(catalogue);
}

TEST(a_kind_of_core_that_libpfm_does_not_know_has_its_types_table)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	load_hybrid_intel(&catalogue, "type:i386/arch_perfmon libpfm:skl arch:x86 : Hybrid\n"
				      "type:i386/arch_perfmon pmu:cpu_atom libpfm:new arch:x86\n");

	auto_event struct op_event event = parse_event(&catalogue, "UNHALTED_CORE_CYCLES");

	assert_int_equal(event.setup.encodings.count, 2);
}

TEST(each_kind_of_intel_core_has_its_own_libpfm_table)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	load_hybrid_intel(&catalogue, "type:i386/arch_perfmon default:cycles : Hybrid\n"
				      "type:i386/arch_perfmon pmu:cpu_core libpfm:skl arch:x86\n"
				      "type:i386/arch_perfmon pmu:cpu_atom libpfm:glm arch:x86\n");

	auto_event struct op_event shared = parse_event(&catalogue, "UOPS_ISSUED:ANY");
	auto_event struct op_event only_core = parse_event(&catalogue, "UOPS_RETIRED:RETIRE_SLOTS");

	assert_int_equal(shared.setup.encodings.count, 2);
	assert_int_equal(shared.setup.encodings.items[0].config[0] & 0xffff, 0x010e);
	assert_int_equal(shared.setup.encodings.items[1].config[0] & 0xffff, 0x000e);
	assert_true(only_core.setup.misses_cores);
	assert_string_equal(only_core.setup.encodings.items[0].pmu, "cpu_core");
}
