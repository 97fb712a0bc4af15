/*
 * Measures the kernel's time in the interrupts that take samples and wake their readers, which no
 * process's CPU time shows apart. usage: interrupt-time OBJECT NAME..., where NAME_entry and
 * NAME_exit are tracepoints. For each line of input, it prints the nanoseconds so far.
 * While it runs, the kernel also keeps the run time of each BPF program.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

struct cpu_times {
	uint64_t entered_at;
	uint64_t total_ns;
};

static void attach(const struct bpf_object *object, const char *program, const char *name,
		   const char *suffix)
{
	char tracepoint[64];

	snprintf(tracepoint, sizeof(tracepoint), "%s_%s", name, suffix);
	if (!bpf_program__attach_raw_tracepoint(bpf_object__find_program_by_name(object, program),
						tracepoint))
		err(1, "cannot attach to %s", tracepoint);
}

static uint64_t total_ns(const struct bpf_object *object)
{
	int count = libbpf_num_possible_cpus();
	struct cpu_times *cpus = calloc(count, sizeof(*cpus));
	uint64_t total = 0;

	if (!cpus || bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, "times"),
					 &(uint32_t){ 0 }, cpus) < 0)
		err(1, "cannot read the times");
	for (int i = 0; i < count; i++)
		total += cpus[i].total_ns;
	free(cpus);
	return total;
}

int main(int argc, char **argv)
{
	char line[16];

	if (argc < 3)
		errx(2, "usage: interrupt-time OBJECT NAME...");

	struct bpf_object *object = bpf_object__open(argv[1]);

	if (!object || bpf_object__load(object) < 0)
		err(1, "cannot load %s", argv[1]);
	if (bpf_enable_stats(BPF_STATS_RUN_TIME) < 0)
		err(1, "cannot have the run times of BPF programs counted");
	for (int i = 2; i < argc; i++) {
		attach(object, "enter", argv[i], "entry");
		attach(object, "leave", argv[i], "exit");
	}
	while (fgets(line, sizeof(line), stdin)) {
		if (printf("%" PRIu64 "\n", total_ns(object)) < 0 || fflush(stdout) != 0)
			err(1, "cannot answer");
	}
	return 0;
}
