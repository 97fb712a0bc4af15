/*
 * waits MODE [NUMBER]: programs whose wall time is known. Those that measure it themselves print
 * lines of a name and a number, mostly of seconds.
 */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

/* The barrier after the body keeps its last call from becoming a jump, which would hide it. */
#define FRAME(name, body)                         \
	__attribute__((noinline)) void name(void) \
	{                                         \
		body;                             \
		__asm__ volatile("");             \
	}

SPIN_FUNCTION(compute, 1)

static double number;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t go;
static sem_t is_held;
static int ends[2];

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void check(int is_fine, const char *what)
{
	if (is_fine)
		return;
	perror(what);
	exit(1);
}

static void nap(double seconds)
{
	long nanoseconds = (long)(seconds * 1e9);

	nanosleep(&(struct timespec){ nanoseconds / 1000000000, nanoseconds % 1000000000 }, NULL);
}

static void take_byte(int fd)
{
	char byte;

	check(read(fd, &byte, 1) == 1, "read");
}

static void give_byte(int fd)
{
	check(write(fd, "", 1) == 1, "write");
}

struct start {
	void (*run)(void);
	char name[16];
};

static void *run_thread(void *argument)
{
	struct start start = *(struct start *)argument;

	free(argument);
	prctl(PR_SET_NAME, start.name);
	start.run();
	return NULL;
}

/* A negative index is left out of the name. */
static pthread_t start_thread(void (*run)(void), const char *name, int index)
{
	struct start *start = malloc(sizeof(*start));
	pthread_attr_t small;
	pthread_t thread;

	start->run = run;
	snprintf(start->name, sizeof(start->name), index < 0 ? "%s" : "%s-%d", name, index);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, (size_t)256 * 1024);
	check(pthread_create(&thread, &small, run_thread, start) == 0, "pthread_create");
	return thread;
}

static void run_pool(void (*run)(void), const char *name, int count)
{
	pthread_t *threads = calloc((size_t)count, sizeof(*threads));

	for (int i = 0; i < count; i++)
		threads[i] = start_thread(run, name, i);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

struct phase {
	const char *name;
	void (*run)(void);
	double seconds;
};

static void repeat_phases(struct phase *phases, size_t count)
{
	int rounds = 0;

	for (double end = now() + number; now() < end; rounds++) {
		for (size_t i = 0; i < count; i++) {
			double start = now();

			phases[i].run();
			phases[i].seconds += now() - start;
		}
	}
	for (size_t i = 0; i < count; i++)
		printf("%s %f\n", phases[i].name, phases[i].seconds);
	printf("rounds %d\ncpu %f\n", rounds, thread_seconds() * SLOWDOWN);
}

static void keep_others_waiting(void)
{
	for (;;) {
		sem_wait(&go);
		pthread_mutex_lock(&first);
		sem_post(&is_held);
		nap(0.006);
		pthread_mutex_unlock(&first);
		nap(0.003);
		give_byte(ends[1]);
	}
}

FRAME(on_cpu, spin_for(compute, 0.012))
FRAME(in_sleep, nap(0.009))
FRAME(in_lock, sem_post(&go); sem_wait(&is_held); pthread_mutex_lock(&first);
      pthread_mutex_unlock(&first))
FRAME(in_pipe, take_byte(ends[0]))

/* The main thread runs, sleeps, waits for a lock and reads a pipe, about 4:3:2:1. */
static void split(void)
{
	struct phase phases[] = { { "on_cpu", on_cpu, 0 },
				  { "in_sleep", in_sleep, 0 },
				  { "in_lock", in_lock, 0 },
				  { "in_pipe", in_pipe, 0 } };

	start_thread(keep_others_waiting, "helper", -1);
	repeat_phases(phases, 4);
}

FRAME(short_waits, for (int i = 0; i < 300; i++) nap(50e-6))
FRAME(long_wait, nap(50e-3))

static void lengths(void)
{
	struct phase phases[] = { { "short_waits", short_waits, 0 },
				  { "long_wait", long_wait, 0 } };

	prctl(PR_SET_TIMERSLACK, 1);
	repeat_phases(phases, 2);
}

static void wait_for_lock(void)
{
	pthread_mutex_lock(&first);
}

static void wait_for_network(void)
{
	int sockets[2];

	check(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "socketpair");
	take_byte(sockets[0]);
}

static void wait_for_pipe(void)
{
	take_byte(ends[0]);
}

static void wait_in_poll(void)
{
	poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, -1);
}

static void wait_in_sleep(void)
{
	nap(1000);
}

static void wait_for_child(void)
{
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, "stopped");
		raise(SIGSTOP);
	}
	wait(NULL);
}

static void wait_for_terminal(void)
{
	take_byte(posix_openpt(O_RDWR | O_NOCTTY));
}

/* Nobody serves the page that it touches. */
static void wait_in_fault(void)
{
	enum { USER_MODE_ONLY = 1 };
	size_t size = (size_t)getpagesize();
	char *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = (int)syscall(SYS_userfaultfd, USER_MODE_ONLY);
	struct uffdio_register range = { { (uintptr_t)page, size },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };

	if (ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) == 0 &&
	    ioctl(fd, UFFDIO_REGISTER, &range) == 0)
		(void)*(volatile char *)page;
}

static void wait_for_disk(void)
{
	int fd = open("waits.data", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	do
		give_byte(fd);
	while (fdatasync(fd) == 0);
}

/* A thread for each reason, named after it. */
static void reasons(void)
{
	pthread_mutex_lock(&first);
	start_thread(wait_for_child, "child", -1);
	start_thread(wait_for_lock, "lock", -1);
	start_thread(wait_for_network, "network", -1);
	start_thread(wait_for_pipe, "pipe", -1);
	start_thread(wait_in_poll, "poll", -1);
	start_thread(wait_in_sleep, "sleep", -1);
	start_thread(wait_for_terminal, "other", -1);
	start_thread(wait_in_fault, "fault", -1);
	start_thread(wait_for_disk, "disk", -1);
	nap(number);
}

static void take_both(pthread_mutex_t *one, pthread_mutex_t *other)
{
	pthread_mutex_lock(one);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(other);
}

FRAME(take_first_then_second, take_both(&first, &second))
FRAME(take_second_then_first, take_both(&second, &first))

static void deadlock(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	start_thread(take_first_then_second, "left", -1);
	pthread_join(start_thread(take_second_then_first, "right", -1), NULL);
}

static void stay_busy(void)
{
	for (double end = now() + number; now() < end;)
		compute(SPIN_UNIT);
}

/* Four threads share one CPU. */
static void crowd(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	run_pool(stay_busy, "busy", 4);
}

static double lived;
static double ran;

static void live_briefly(void)
{
	double start = now();

	spin_for(compute, 0.002);
	nap(0.03);
	pthread_mutex_lock(&first);
	lived += now() - start;
	ran += thread_seconds() * SLOWDOWN;
	pthread_mutex_unlock(&first);
}

/* Threads start and exit, two at a time. */
static void churn(void)
{
	for (double end = now() + number; now() < end;)
		run_pool(live_briefly, "brief", 2);
	printf("lived %f\ncpu %f\n", lived, ran);
}

FRAME(flush_log, pthread_mutex_lock(&first); nap(0.02); pthread_mutex_unlock(&first))
FRAME(handle_request, pthread_mutex_lock(&first); pthread_mutex_unlock(&first))

static void log_slowly(void)
{
	for (;;) {
		flush_log();
		nap(0.002);
	}
}

/* The main thread queues for a lock that the logger holds while it sleeps. */
static void holder(void)
{
	start_thread(log_slowly, "logger", -1);
	start_thread(wait_for_pipe, "spare", -1);
	for (double end = now() + number; now() < end; nap(0.001))
		handle_request();
}

static void doze(void)
{
	for (nap(drand48());;)
		nap(1);
}

/* So many threads that each wake once a second, until it is killed. */
static void sleepers(void)
{
	for (int i = 0; i < (int)number; i++)
		start_thread(doze, "sleeper", i);
	puts("ready");
	fflush(stdout);
	pause();
}

/* Two processes on one CPU pass a byte back and forth. */
static void ping_pong(void)
{
	cpu_set_t one;
	int back[2];
	long trips = 0;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	check(pipe(back) == 0, "pipe");
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;; give_byte(back[1]))
			take_byte(ends[0]);
	}

	double start = now();

	for (; trips % 256 || now() < start + number; trips++) {
		give_byte(ends[1]);
		take_byte(back[0]);
	}
	printf("round_trip %.9f\n", (now() - start) / (double)trips);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "split", split },	 { "lengths", lengths }, { "reasons", reasons },
		      { "deadlock", deadlock },	 { "busy", stay_busy },	 { "crowd", crowd },
		      { "churn", churn },	 { "holder", holder },	 { "sleepers", sleepers },
		      { "ping-pong", ping_pong } };
	double start = now();

	number = argc > 2 ? strtod(argv[2], NULL) : 1;
	check(pipe(ends) == 0, "pipe");
	sem_init(&go, 0, 0);
	sem_init(&is_held, 0, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		modes[i].run();
		printf("elapsed %f\n", now() - start);
		return 0;
	}
	return 2;
}
