/*
 * overhear COMMAND...: listens to a command's mappings, as perf record does, without asking for
 * build-ids. Prints how many records came, and how many of them claimed to hold a build-id.
 */
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RING_PAGES = 32 };

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.inherit = 1,
					.exclude_kernel = 1,
					.mmap = 1,
					.mmap2 = 1 };
	size_t page = (size_t)getpagesize();
	int cpu = sched_getcpu();
	cpu_set_t cpus;
	int status;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);

	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct perf_event_mmap_page *ring =
		mmap(NULL, (RING_PAGES + 1) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (argc < 2 || ring == MAP_FAILED || sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		return 2;
	if (fork() == 0) {
		execvp(argv[1], argv + 1);
		_exit(2);
	}
	if (wait(&status) < 0 || status)
		return 2;

	int heard = 0;
	int flagged = 0;

	for (size_t at = 0; at < ring->data_head;) {
		const struct perf_event_header *header = (void *)((char *)ring + page + at);

		if (header->type == PERF_RECORD_MMAP2) {
			heard++;
			flagged += !!(header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
		}
		at += header->size;
	}
	printf("%d %d\n", heard, flagged);
	return 0;
}
