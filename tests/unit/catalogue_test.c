/* CPUs are identified from fixtures of /proc and /sys, and their events encoded bit for bit. */
#include <inttypes.h>

#include "libop/event/listing.h"
#include "tests/unit/machine.h"

#define X86_FORMAT                                                                   \
	"format/umask", "config:8-15\n", "format/edge", "config:18\n", "format/inv", \
		"config:23\n", "format/cmask", "config:24-31\n"
#define INTEL_FORMAT X86_FORMAT, "format/event", "config:0-7\n"

enum { ATOM_TYPE = 10, LITTLE_TYPE = 8, BIG_TYPE = 9 };

static void assert_cpu(const struct op_catalogue *catalogue, const char *name, const char *files)
{
	auto_free char *found = op_catalogue_cpu_name(catalogue);

	assert_string_equal(found, name);
	assert_string_equal(catalogue->kinds.items[0].files, files);
}

/* The whole attr must be as expected, with nothing else set. */
static void assert_attr_on(struct op_catalogue *catalogue, const char *spec, int cpu,
			   struct perf_event_attr expected)
{
	auto_event struct op_event event = parse_event(catalogue, spec);
	const struct op_encoding *encoding = op_encoding_for_cpu(&event.setup.encodings, cpu);
	struct perf_event_attr attr = { 0 };

	assert_non_null(encoding);
	op_event_fill_attr(&event, encoding, &attr);
	attr.precise_ip = event.setup.precise & 3;
	attr.sample_period = event.period;
	expected.size = sizeof(expected);
	if (memcmp(&attr, &expected, sizeof(attr)) != 0)
		fail_msg("%s gives type %u, config 0x%llx, config1 0x%llx", spec, attr.type,
			 attr.config, attr.config1);
}

#define assert_attr(catalogue, spec, cpu, ...) \
	assert_attr_on(catalogue, spec, cpu, (struct perf_event_attr){ __VA_ARGS__ })
#define assert_raw(catalogue, spec, bits, ...) \
	assert_attr(catalogue, spec, 0, .type = PERF_TYPE_RAW, .config = bits, __VA_ARGS__)

static void assert_round_trip(struct op_catalogue *catalogue, const char *spec)
{
	auto_event struct op_event event = parse_event(catalogue, spec);
	auto_free char *saved = op_event_spec(&event);
	auto_event struct op_event again = parse_event(catalogue, saved);

	if (op_event_compare(&event, &again) != 0 || event.setup.precise != again.setup.precise ||
	    event.setup.encodings.items->config[1] != again.setup.encodings.items->config[1])
		fail_msg("%s is saved as %s, which is another event", spec, saved);
}

static void assert_all_listed_events_encode(struct op_catalogue *catalogue)
{
	op_auto(op_listing_deinit) struct op_listing listing = { 0 };

	op_listing_init(&listing, catalogue, &(struct op_words){ 0 });
	assert_true(listing.count > 40);
	op_each (listed, &listing) {
		const struct op_event_description *event = listed->event;

		for (const struct op_listed_event *other = listing.items; other < listed; other++) {
			if (op_event_names_match(other->event->name, event->name))
				fail_msg("%s is listed twice", event->name);
		}
		if (!event->masks.lacks_default)
			assert_round_trip(catalogue, event->name);
		op_each (mask, &event->masks) {
			auto_free char *spec = op_format("%s:0:%s", event->name, mask->name ?: "0");

			assert_round_trip(catalogue, spec);
		}
	}
}

TEST(a_krait_is_known_by_the_old_cpuinfo)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	write_text("proc/cpuinfo",
		   "Processor\t: ARMv7 Processor rev 0 (v7l)\n"
		   "processor\t: 0\nBogoMIPS\t: 13.53\n\n"
		   "processor\t: 1\nBogoMIPS\t: 13.53\n\n"
		   "Features\t: swp half thumb fastmult vfp edsp neon vfpv3 tls vfpv4\n"
		   "CPU implementer\t: 0x51\nCPU architecture: 7\nCPU variant\t: 0x1\n"
		   "CPU part\t: 0x06f\nCPU revision\t: 0\n\nHardware\t: A phone\n");
	fake_pmu("armv7_krait", 6, FILES("format/event", "config:0-7\n"));
	load_machine(&catalogue);
	assert_cpu(&catalogue, "ARMv7 Krait", "arm/armv7-krait");
	assert_raw(&catalogue, "CPU_CYCLES:255:0:150000:0:1:1", 0xff, .sample_period = 150000);
	assert_raw(&catalogue, "cpu_cycles:17:3:150000:0:1:1", 0xff, .sample_period = 150000);
	assert_raw(&catalogue, "r12021", 0x12021);
	assert_attr(&catalogue, "INSTRUCTIONS_RETIRED", 1, .config = PERF_COUNT_HW_INSTRUCTIONS);
	assert_all_listed_events_encode(&catalogue);
}

static void fake_ivy_bridge(struct op_catalogue *catalogue)
{
	fake_x86_cpus(3, "GenuineIntel", 6, 0x3a);
	fake_pmu("cpu", PERF_TYPE_RAW,
		 FILES(INTEL_FORMAT, "format/any", "config:21\n", "format/ldlat", "config1:0-15\n",
		       "events/cpu-cycles", "event=0x3c\n", "events/mem-loads",
		       "event=0xcd,umask=0x1,ldlat=3\n"));
	load_machine(catalogue);
}

TEST(ivy_bridge_takes_oprofiles_and_perfs_forms)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_ivy_bridge(&catalogue);
	assert_cpu(&catalogue, "Intel Ivy Bridge microarchitecture", "i386/ivybridge");
	assert_raw(&catalogue, "CPU_CLK_UNHALTED:100000:0:0:1", 0x3c, .sample_period = 100000,
		   .exclude_kernel = 1, .exclude_hv = 1);
	assert_raw(&catalogue, "llc_misses:6000:0x41:1:0", 0x412e, .sample_period = 6000,
		   .exclude_user = 1);
	assert_false(catalogue.is_complete);
	assert_raw(&catalogue, "uops_issued", 0x10e);
	assert_raw(&catalogue, "UOPS_ISSUED:2000000:Stall_Cycles", 0x180010e,
		   .sample_period = 2000000);
	assert_raw(&catalogue, "uops_issued.core_stall_cycles:k", 0x1a0010e, .exclude_user = 1);
	assert_raw(&catalogue, "uops_issued:any:c=3:e", 0x304010e);
	assert_raw(&catalogue, "r01c2:upp", 0x1c2, .exclude_kernel = 1, .exclude_hv = 1,
		   .precise_ip = 2);
	assert_raw(&catalogue, "cpu/event=0x3c,umask=0/", 0x3c);
	assert_raw(&catalogue, "cpu/umask=1,inv,event=0xc2,cmask=16,period=5000/k", 0x108001c2,
		   .sample_period = 5000, .exclude_user = 1);
	assert_raw(&catalogue, "mem-loads", 0x1cd, .config1 = 3);
	assert_raw(&catalogue, "cpu/ldlat=30,mem-loads/", 0x1cd, .config1 = 30);
	assert_attr(&catalogue, "cycles:u", 0, .exclude_kernel = 1, .exclude_hv = 1);
	assert_attr(&catalogue, "INSTRUCTIONS_RETIRED", 0, .config = PERF_COUNT_HW_INSTRUCTIONS);
	assert_round_trip(&catalogue, "uops_issued:2000000:any:c=3:0:1:pp");
	assert_round_trip(&catalogue, "cpu/event=0x3c,umask=1/u");
	assert_all_listed_events_encode(&catalogue);
}

TEST(libpfm_adds_the_vendors_events_masks_and_modifiers)
{
#if defined(HAVE_LIBPFM) && defined(__x86_64__)
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_ivy_bridge(&catalogue);
	assert_raw(&catalogue, "INST_RETIRED:PREC_DIST", 0x1c0);
	assert_raw(&catalogue, "offcore_response_0:dmnd_data_rd:any_response", 0x1b7,
		   .config1 = 0x10001);
	assert_raw(&catalogue, "MEM_TRANS_RETIRED:LATENCY_ABOVE_THRESHOLD:ldlat=7:u=1", 0x1cd,
		   .config1 = 7, .exclude_kernel = 1, .exclude_hv = 1);
	assert_raw(&catalogue, "ivb::UOPS_RETIRED:ALL:c=2:6000", 0x20001c2, .sample_period = 6000);
	assert_round_trip(&catalogue, "ivb::UOPS_RETIRED:ALL:c=2:6000");
	assert_refused(&catalogue, "skl::UOPS_RETIRED:ALL", "a PMU of another CPU");
	assert_null(getenv("LIBPFM_ENCODE_INACTIVE"));

	load_type(&catalogue, "i386/skylake");
	assert_raw(&catalogue, "dtlb_load_misses:miss_causes_a_walk", 0x108);
	assert_refused(&catalogue, "DTLB_LOAD_MISSES", "needs a unit mask");
	assert_attr(&catalogue, "dTLB-load-misses", 0, .type = PERF_TYPE_HW_CACHE,
		    .config = 0x10003);
#else
	print_message("it needs libpfm4's x86 tables\n");
	skip();
#endif
}

TEST(bad_specifications_name_the_cause_and_the_fix)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_ivy_bridge(&catalogue);
	assert_refused(&catalogue, "cyles", "did you mean cycles");
	assert_refused(&catalogue, "uops_isued.any", "did you mean uops_issued");
	assert_refused(&catalogue, "uops_issued:2000000:0x1",
		       "any, stall_cycles, core_stall_cycles");
	assert_refused(&catalogue, "uops_issued:any:stall_cycles", "do not combine");
	assert_refused(&catalogue, "uops_issued:nothing", "its unit masks are any,");
	assert_refused(&catalogue, "CPU_CLK_UNHALTED:100000:0x55", "0x55 is no unit mask");
	assert_refused(&catalogue, "CPU_CLK_UNHALTED:10", "at least 6000");
	assert_refused(&catalogue, "cycles:0:0:0:0", "neither kernel nor user");
	assert_refused(&catalogue, "cycles:-5", "the count");
	assert_refused(&catalogue, "cycles:0:0:1:1:1", "too many fields");
	assert_refused(&catalogue, "cpu/event=0x13c/", "does not fit the 8 bits");
	assert_refused(&catalogue, "cpu/evnt=1/", "it takes any, cmask, edge, event");
	assert_refused(&catalogue, "cpu/event=1", "closing slash");
	assert_refused(&catalogue, "cpux/event=1/", "did you mean cpu");
	assert_refused(&catalogue, "r10000000000000000", "no event is called");
}

TEST(zen_5_puts_the_high_bits_of_a_code_at_32)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_x86_cpus(1, "AuthenticAMD", 0x1a, 0x44);
	fake_pmu("cpu", PERF_TYPE_RAW, FILES(X86_FORMAT, "format/event", "config:0-7,32-35\n"));
	fake_pmu("power", 12,
		 FILES("cpumask", "0\n", "format/event", "config:0-7\n", "events/energy-pkg",
		       "event=0x02\n", "events/energy-pkg.unit", "Joules\n",
		       "events/energy-pkg.scale", "2.3283064365386962890625e-10\n"));
	load_machine(&catalogue);
	assert_cpu(&catalogue, "AMD Zen 5", "x86-64/zen5");
	assert_raw(&catalogue, "CPU_CLK_UNHALTED", 0x76);
	assert_raw(&catalogue, "OP_CACHE_HIT_MISS:0:0x4", 0x20000048f);
	assert_raw(&catalogue, "cpu/event=0x28f,umask=7/", 0x20000078f);
	assert_attr(&catalogue, "power/energy-pkg/", 0, .type = 12, .config = 2);
	assert_all_listed_events_encode(&catalogue);

	auto_event struct op_event energy = parse_event(&catalogue, "power/energy-pkg/");

	assert_int_equal(energy.setup.encodings.items[0].scope, OP_UNCORE);
	assert_string_equal(energy.setup.unit, "Joules");
	assert_true(energy.setup.scale * 4294967296.0 == 1);
}

TEST(a_hybrid_intel_is_sampled_on_both_kinds_of_core)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_x86_cpus(7, "GenuineIntel", 6, 0x97);
	fake_pmu("cpu_core", PERF_TYPE_RAW,
		 FILES(INTEL_FORMAT, "cpus", "0-3\n", "events/cpu-cycles", "event=0x3c\n",
		       "events/slots", "event=0x00,umask=0x4\n"));
	fake_pmu("cpu_atom", ATOM_TYPE,
		 FILES(INTEL_FORMAT, "cpus", "4-7\n", "events/cpu-cycles", "event=0x3c\n"));
	load_machine(&catalogue);
	assert_cpu(&catalogue, "Intel Architectural Perfmon", "i386/arch_perfmon");
	assert_raw(&catalogue, "default", 0x3c);
	assert_attr(&catalogue, "default", 4, .type = ATOM_TYPE, .config = 0x3c);
	assert_attr(&catalogue, "LLC_MISSES", 7, .type = ATOM_TYPE, .config = 0x412e);
	assert_attr(&catalogue, "r01c2", 7, .type = ATOM_TYPE, .config = 0x1c2);
	assert_attr(&catalogue, "L1-dcache-load-misses", 5, .type = PERF_TYPE_HW_CACHE,
		    .config = (uint64_t)ATOM_TYPE << 32 | 0x10000);
	assert_attr(&catalogue, "cpu_atom/branches/", 5, .type = PERF_TYPE_HARDWARE,
		    .config = (uint64_t)ATOM_TYPE << 32 | PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	assert_attr(&catalogue, "cpu-clock", 5, .type = PERF_TYPE_SOFTWARE);

	auto_event struct op_event cycles = parse_event(&catalogue, "cycles");
	auto_event struct op_event slots = parse_event(&catalogue, "slots");
	auto_free char *cores = op_encodings_describe_cores(&cycles.setup.encodings);

	assert_string_equal(cores, "cpu_core (CPUs 0-3) and cpu_atom (CPUs 4-7)");
	assert_false(cycles.setup.misses_cores);
	assert_true(slots.setup.misses_cores);
	assert_null(op_encoding_for_cpu(&slots.setup.encodings, 4));
	assert_all_listed_events_encode(&catalogue);
}

TEST(big_and_little_cores_each_get_their_own_events)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_arm_cpus(0, 3, 0x41, 8, 0xd03);
	fake_arm_cpus(4, 5, 0x41, 8, 0xd07);
	fake_pmu("armv8_cortex_a53", LITTLE_TYPE,
		 FILES("cpus", "0-3\n", "format/event", "config:0-15\n", "events/cpu_cycles",
		       "event=0x0011\n"));
	fake_pmu("armv8_cortex_a57", BIG_TYPE,
		 FILES("cpus", "4-5\n", "format/event", "config:0-15\n", "events/cpu_cycles",
		       "event=0x0011\n"));
	load_machine(&catalogue);
	assert_cpu(&catalogue, "ARM Cortex-A53 + ARM Cortex-A57", "arm/armv8-ca53");
	assert_attr(&catalogue, "cycles", 0, .type = LITTLE_TYPE, .config = 0x11);
	assert_attr(&catalogue, "cycles", 5, .type = BIG_TYPE, .config = 0x11);
	assert_attr(&catalogue, "CRYPTO_SPEC", 5, .type = BIG_TYPE, .config = 0x77);

	auto_event struct op_event crypto = parse_event(&catalogue, "CRYPTO_SPEC");
	auto_event struct op_event refills = parse_event(&catalogue, "L1D_CACHE_REFILL");

	assert_true(crypto.setup.misses_cores);
	assert_true(refills.setup.may_count_nothing);
	assert_string_equal(refills.setup.misses_of, "L1D_CACHE");
	assert_all_listed_events_encode(&catalogue);
}

TEST(a_cpu_from_the_future_gets_its_architectures_events)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_x86_cpus(0, "GenuineIntel", 25, 3);
	load_machine(&catalogue);
	assert_cpu(&catalogue, "Intel Architectural Perfmon", "i386/arch_perfmon");
	assert_raw(&catalogue, "INST_RETIRED", 0xc0);

	fake_x86_cpus(0, "AuthenticAMD", 0x2b, 1);
	load_machine(&catalogue);
	assert_cpu(&catalogue, "AMD Zen family", "x86-64/zen-common");

	fake_arm_cpus(0, 0, 0x41, 9, 0xfff);
	load_machine(&catalogue);
	assert_cpu(&catalogue, "ARMv8 PMUv3", "arm/armv8-pmuv3-common");

	write_text("proc/cpuinfo", "processor\t: 0\nhart\t\t: 1\nisa\t\t: rv64imafdc_sscofpmf\n");
	load_machine(&catalogue);
	assert_cpu(&catalogue, "RISC-V SBI PMU", "riscv/sbi");
	assert_all_listed_events_encode(&catalogue);

	write_text("proc/cpuinfo", "processor\t: 0\ncpu\t\t: Something new\nmodel\t\t: 9\n");
	fake_pmu("cpu", PERF_TYPE_RAW,
		 FILES("format/event", "config:0-49\n", "events/widgets", "event=0x100f0\n"));
	load_machine(&catalogue);
	assert_cpu(&catalogue, "Generic CPU", "generic");
	assert_attr(&catalogue, "CPU_CYCLES:255:0:150000:0:1:1", 0, .sample_period = 150000);
	assert_raw(&catalogue, "Widgets", 0x100f0);
	assert_all_listed_events_encode(&catalogue);
}

TEST(a_known_cpu_without_files_keeps_its_name)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	fake_x86_cpus(0, "GenuineIntel", 6, 0x5e);
	load_machine(&catalogue);
	assert_cpu(&catalogue, "Intel Skylake microarchitecture", "i386/arch_perfmon");
	load_type(&catalogue, "80");
	assert_cpu(&catalogue, "Intel Skylake microarchitecture", "i386/arch_perfmon");
}

TEST(every_event_of_every_type_with_files_encodes)
{
	auto_catalogue struct op_catalogue table = { 0 };
	auto_words struct op_words seen = { 0 };

	load_type(&table, "generic");
	op_each (rule, &table.types) {
		auto_catalogue struct op_catalogue catalogue = { 0 };
		const char *type = rule->type.directory;

		if (!op_event_tree_root_of(&table.tree, type) || op_words_contain(&seen, type))
			continue;
		op_words_add(&seen, type);
		load_type(&catalogue, type);
		assert_int_equal(catalogue.remarks.count, 0);
		assert_all_listed_events_encode(&catalogue);
		op_each (event, &catalogue.kinds.items[0].events)
			assert_true(!event->misses_of ||
				    op_catalogue_find(&catalogue, event->misses_of));
	}
	assert_true(seen.count >= 18);
}

TEST(lists_of_events_do_not_split_inside_terms)
{
	auto_words struct op_words specs = { 0 };

	op_event_split_list(&specs, "cycles:u, cpu/event=1,umask=2/k,r1,");
	assert_int_equal(specs.count, 3);
	assert_string_equal(specs.items[1], "cpu/event=1,umask=2/k");
}
