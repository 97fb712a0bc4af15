#include "libop/event/cpu.h"

#include <strings.h>
#include <sys/utsname.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "libutil/file.h"
#include "libutil/units.h"

enum { MAX_CPU_NUMBER = 65535, MAX_CPUINFO_LINES = 200 };

struct op_cpu_info op_cpu_identify(const char *root)
{
	auto_free char *path = op_format("%s/proc/cpuinfo", root);
	auto_fclose FILE *cpuinfo = fopen(path, "re");
	auto_free char *line = NULL;
	struct op_cpu_info info = { 0 };
	struct utsname system;
	size_t capacity = 0;

	/* Read only the first CPU's entry, because the whole file is slow on a large machine. */
	for (int count = 0; cpuinfo && count < MAX_CPUINFO_LINES; count++) {
		if ((*info.name && info.khz) || getline(&line, &capacity, cpuinfo) < 0)
			break;

		char *value = line;
		const char *key = op_trim(strsep(&value, ":"));

		if (!value)
			continue;
		if (strcasecmp(key, "model name") == 0 || strcmp(key, "Processor") == 0)
			snprintf(info.name, sizeof(info.name), "%s", op_trim(value));
		else if (strcasecmp(key, "cpu MHz") == 0)
			info.khz = (uint64_t)(OP_MAX(strtod(value, NULL), 0) * 1000 + 0.5);
	}
	/* Prefer the maximum frequency: "cpu MHz" is the current one, far lower on an idle CPU. */
	info.khz = (uint64_t)op_read_number(
		root, "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", (int64_t)info.khz);
	if (!*info.name && uname(&system) == 0)
		snprintf(info.name, sizeof(info.name), "%s", system.machine);
	return info;
}

/* Stores one field of /proc/cpuinfo. Returns true if that field completes a CPU's id. */
static bool take_id_field(struct op_cpu_id *id, const char *key, const char *value)
{
	enum { FIRST_64_BIT_ARM = 8 };
	const char *architecture = NULL;

	if (strcmp(key, "vendor_id") == 0 || strcmp(key, "CPU implementer") == 0)
		snprintf(id->vendor, sizeof(id->vendor), "%s", value);
	else if (strcmp(key, "cpu family") == 0 || strcmp(key, "CPU architecture") == 0)
		id->family = strcmp(value, "AArch64") == 0 ? FIRST_64_BIT_ARM :
							     strtoull(value, NULL, 10);
	else if (strcmp(key, "model") == 0 && id->family)
		architecture = "x86";
	else if (strcmp(key, "CPU part") == 0)
		architecture = "arm";
	else if (strcmp(key, "isa") == 0 && op_after_prefix(value, "rv"))
		architecture = "riscv";
	if (!architecture)
		return false;
	id->model = strtoull(value, NULL, 0);
	snprintf(id->architecture, sizeof(id->architecture), "%s", architecture);
	return true;
}

/* Old ARM kernels list all the processors first, followed by a single id that applies to all. */
struct op_cpu_id op_cpu_read_id(const char *root, int cpu)
{
	auto_free char *path = op_format("%s/proc/cpuinfo", root);
	auto_fclose FILE *cpuinfo = fopen(path, "re");
	auto_free char *line = NULL;
	struct op_cpu_id id = { 0 };
	size_t capacity = 0;
	long current = 0;
	bool is_complete = false;

	while (cpuinfo && getline(&line, &capacity, cpuinfo) >= 0) {
		char *value = line;
		const char *key = op_trim(strsep(&value, ":"));

		if (is_complete && (!value || strcmp(key, "processor") == 0))
			break;
		if (value && strcmp(key, "processor") == 0)
			current = strtol(value, NULL, 10);
		else if (value && strcmp(key, "stepping") == 0)
			id.stepping = strtoull(value, NULL, 10);
		else if (value)
			is_complete |= take_id_field(&id, key, op_trim(value)) && current >= cpu;
	}
	return id;
}

struct op_cpu_counters op_cpu_describe_counters(void)
{
#if defined(__x86_64__) || defined(__i386__)
	enum { PERFORMANCE_LEAF = 0xa };
	unsigned eax, ebx, ecx, edx;

	if (__get_cpuid(PERFORMANCE_LEAF, &eax, &ebx, &ecx, &edx) && (eax & 0xff))
		return (struct op_cpu_counters){ eax >> 8 & 0xff, ebx };
#endif
	return (struct op_cpu_counters){ 0 };
}

bool op_cpu_list_contains(const struct op_cpu_list *cpus, int cpu)
{
	op_each (listed, cpus) {
		if (*listed == cpu)
			return true;
	}
	return false;
}

int op_cpu_list_parse(const char *text, struct op_cpu_list *cpus, struct op_error *err)
{
	auto_words struct op_words ranges = { 0 };

	op_words_add_list(&ranges, text);
	op_each (range, &ranges) {
		char *last_text = *range;
		const char *first_text = strsep(&last_text, "-");
		uint64_t first;
		uint64_t last;

		if (op_parse_number(first_text, 0, MAX_CPU_NUMBER, &first, err) < 0 ||
		    op_parse_number(last_text ?: first_text, first, MAX_CPU_NUMBER, &last, err) < 0)
			return op_fail_within(err, "CPU list \"%s\"", text);
		for (uint64_t cpu = first; cpu <= last; cpu++)
			op_vector_push(cpus, (int)cpu);
	}
	return cpus->count ? 0 : op_fail(err, "the CPU list is empty");
}

char *op_cpu_list_show(const struct op_cpu_list *cpus)
{
	struct op_buffer text = { 0 };

	for (size_t first = 0, last; first < cpus->count; first = last + 1) {
		last = first;
		while (last + 1 < cpus->count && cpus->items[last + 1] == cpus->items[last] + 1)
			last++;
		op_buffer_printf(&text, "%s%d", first ? "," : "", cpus->items[first]);
		if (last > first)
			op_buffer_printf(&text, "-%d", cpus->items[last]);
	}
	return op_buffer_text(&text);
}

int op_cpu_list_read(const char *root, const char *which, struct op_cpu_list *cpus,
		     struct op_error *err)
{
	auto_free char *path = op_format("/sys/devices/system/cpu/%s", which);
	auto_free char *text = op_read_setting(root, path);

	if (!text)
		return op_fail_os(err, errno, "cannot read %s (is /sys mounted?)", path);
	return op_cpu_list_parse(text, cpus, err);
}
