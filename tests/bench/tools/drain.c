/*
 * The least that a sampling profiler can cost: it samples every CPU without stacks, and throws the
 * samples away. usage: drain HZ. SIGUSR2 pauses it, SIGUSR1 resumes it, and SIGINT ends it. It
 * prints a line when it is ready, and after each pause and resumption.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The ring holds more than the second for which this program sleeps. */
enum { RING_PAGES = 64 };

struct sampled_cpu {
	int fd;
	struct perf_event_mmap_page *ring;
};

static struct sampled_cpu sample_cpu(int cpu, long rate)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / rate,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);

	if (fd < 0)
		err(1, "cannot sample CPU %d", cpu);

	void *ring = mmap(NULL, (size_t)(1 + RING_PAGES) * getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		err(1, "cannot map the ring of CPU %d", cpu);
	return (struct sampled_cpu){ fd, ring };
}

static void serve(const struct sampled_cpu *cpu, int signal_number)
{
	cpu->ring->data_tail = __atomic_load_n(&cpu->ring->data_head, __ATOMIC_ACQUIRE);
	if (signal_number == SIGUSR1)
		ioctl(cpu->fd, PERF_EVENT_IOC_ENABLE, 0);
	else if (signal_number == SIGUSR2)
		ioctl(cpu->fd, PERF_EVENT_IOC_DISABLE, 0);
}

int main(int argc, char **argv)
{
	const struct timespec second = { .tv_sec = 1 };
	long rate = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	int count = (int)sysconf(_SC_NPROCESSORS_ONLN);
	struct sampled_cpu *cpus = calloc(count, sizeof(*cpus));
	sigset_t signals;

	if (rate <= 0 || !cpus)
		errx(2, "usage: drain HZ");
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (int i = 0; i < count; i++)
		cpus[i] = sample_cpu(i, rate);

	for (int number = SIGUSR1; number != SIGINT;
	     number = sigtimedwait(&signals, NULL, &second)) {
		for (int i = 0; i < count; i++)
			serve(&cpus[i], number);
		if (number > 0 && (puts("done") < 0 || fflush(stdout) != 0))
			err(1, "cannot answer");
	}
	free(cpus);
	return 0;
}
