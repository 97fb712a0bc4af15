/*
 * Preloaded, it answers perf_event_open as the driver named by FAKE_PMU would, and counts with
 * cpu-clock. Each event that opens gets a line in the file FAKE_PMU_LOG.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SYSCALL_ARGUMENTS = 6, PMU_TYPE_SHIFT = 32, CORE_TYPE = 4 };

static bool is_driver(const char *name)
{
	return strcmp(getenv("FAKE_PMU") ?: "", name) == 0;
}

/* 0, or the errno. */
static int objection(const struct perf_event_attr *attr)
{
	bool has_filter = attr->exclude_kernel || attr->exclude_user || attr->exclude_guest;
	bool is_cache_event_of_core =
		attr->type == PERF_TYPE_HW_CACHE && attr->config >> PMU_TYPE_SHIFT == CORE_TYPE;

	if (is_driver("apple") && !attr->exclude_guest)
		return EOPNOTSUPP;
	if (is_driver("ibs") && attr->precise_ip > 2)
		return EOPNOTSUPP;
	if (is_driver("ibs") && attr->precise_ip && has_filter)
		return EINVAL;
	if (is_driver("hybrid-enoent") && is_cache_event_of_core)
		return ENOENT;
	if (is_driver("hybrid-einval") && is_cache_event_of_core)
		return EINVAL;
	return 0;
}

static void log_event(const struct perf_event_attr *attr)
{
	FILE *log = fopen(getenv("FAKE_PMU_LOG") ?: "/dev/null", "ae");

	if (!log)
		return;
	fprintf(log,
		"{\"hardware\": %d, \"precise\": %d, \"exclude_guest\": %d, \"mmap\": %d, "
		"\"build_id\": %d, \"user_chain\": %d}\n",
		attr->type != PERF_TYPE_SOFTWARE, attr->precise_ip, attr->exclude_guest, attr->mmap,
		attr->build_id, !attr->exclude_callchain_user);
	fclose(log);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long words[SYSCALL_ARGUMENTS];
	va_list arguments;

	va_start(arguments, number);

	void *first = va_arg(arguments, void *);

	for (int i = 1; i < SYSCALL_ARGUMENTS; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number != SYS_perf_event_open)
		return real(number, first, words[1], words[2], words[3], words[4], words[5]);

	const struct perf_event_attr *asked = first;
	struct perf_event_attr attr = *asked;

	if (attr.type != PERF_TYPE_SOFTWARE) {
		errno = objection(asked);
		if (errno)
			return -1;
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
		attr.precise_ip = 0;
	}

	/* The flag for build-ids then shows in the records of an event that did not ask. */
	if (is_driver("leaky") && attr.mmap_data)
		attr.build_id = 1;

	long fd = real(number, &attr, words[1], words[2], words[3], words[4]);

	if (fd >= 0)
		log_event(asked);
	return fd;
}
