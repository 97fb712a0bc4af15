/*
 * trigger_hits CALLS [threaded]: calls f, which does nothing, and prints the nanoseconds that a
 * call took. The idle thread keeps f's breakpoint wanted.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) void f(void)
{
	__asm__ volatile("");
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	pthread_t thread;

	if (argc > 2)
		pthread_create(&thread, NULL, idle, NULL);

	double start = now_ns();

	for (long i = 0; i < calls; i++)
		f();
	printf("%.0f\n", (now_ns() - start) / (double)calls);
	return 0;
}
