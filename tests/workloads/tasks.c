/* tasks SCENARIO [ARGS]: things that processes do which confuse profilers. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

SPIN_FUNCTION(first, 1)
SPIN_FUNCTION(second, 2)

static void move_to_next_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET((sched_getcpu() + 1) % sysconf(_SC_NPROCESSORS_ONLN), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* Arguments: pairs of a library and its function. They come to lie at one address, by turns. */
static int reload(char **arguments)
{
	for (int round = 0; round < 20; round++) {
		for (char **pair = arguments; *pair; pair += 2) {
			void *library = dlopen(pair[0], RTLD_NOW);
			spin_function *function =
				library ? (spin_function *)dlsym(library, pair[1]) : NULL;

			if (!function)
				return 1;
			move_to_next_cpu();
			spin_for(function, 0.015);
			dlclose(library);
		}
	}
	return 0;
}

static int rename_self(char **arguments)
{
	spin_for(first, 0.2);
	prctl(PR_SET_NAME, arguments[0]);
	spin_for(second, 0.2);
	return 0;
}

static void *spin_second(void *unused)
{
	spin_for(second, 0.4);
	return unused;
}

static int outlive_leader(char **arguments)
{
	pthread_t thread;

	(void)arguments;
	pthread_create(&thread, NULL, spin_second, NULL);
	pthread_exit(NULL);
}

static void *exec_arguments(void *arguments)
{
	spin_for(first, 0.2);
	execv(*(char **)arguments, arguments);
	exit(1);
}

static int exec_from_thread(char **arguments)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exec_arguments, arguments);
	return pause();
}

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static volatile int released;

static void *work_once_released(void *unused)
{
	pthread_rwlock_rdlock(&gate);
	pthread_rwlock_unlock(&gate);
	spin_for(first, 0.01);
	return unused;
}

static void *await_release(void *unused)
{
	getchar();
	released = 1;
	return unused;
}

/* Keeps adding threads until a line arrives. Then each works for 10 ms; prints how many. */
static int grow_pool(char **arguments)
{
	static pthread_t threads[400];
	size_t count = 0;
	pthread_t listener;

	(void)arguments;
	pthread_rwlock_wrlock(&gate);
	pthread_create(&listener, NULL, await_release, NULL);
	while (!released) {
		if (count < sizeof(threads) / sizeof(*threads))
			pthread_create(&threads[count++], NULL, work_once_released, NULL);
		if (count == 100) {
			puts("growing");
			fflush(stdout);
		}
		usleep(500);
	}
	pthread_rwlock_unlock(&gate);
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);

	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	printf("%ld.%09ld\n", (long)used.tv_sec, used.tv_nsec);
	return 0;
}

/* Touches as many fresh pages as the argument says. */
static int fault(char **arguments)
{
	size_t page = (size_t)getpagesize();
	size_t size = strtoul(arguments[0], NULL, 10) * page;
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
	spin_for(first, 0.2);
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(char **arguments);
	} scenarios[] = {
		{ "reload", reload },
		{ "rename", rename_self },
		{ "outlive-leader", outlive_leader },
		{ "exec-from-thread", exec_from_thread },
		{ "pool", grow_pool },
		{ "fault", fault },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0)
			return scenarios[i].run(argv + 2);
	}
	return 2;
}
