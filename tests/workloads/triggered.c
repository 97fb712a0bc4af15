/* triggered MODE: calls f in some way. All work that belongs to f is done by inside(). */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "spin.h"
#include "touch.h"

enum { PAGES = 10, CALLS = 5, THREADS = 4, RACING_CALLS = 500 };

TOUCH_FUNCTION(inside, 1)
TOUCH_FUNCTION(outside, 2)
TOUCH_FUNCTION(in_constructor, 3)
SPIN_FUNCTION(spin_inside, 4)
SPIN_FUNCTION(spin_outside, 5)

static char *program;
static jmp_buf outer_place;
static volatile int traps;

__attribute__((constructor)) static void construct(void)
{
	in_constructor(100);
	if (getenv("SLOW_CONSTRUCTOR"))
		spin_for(spin_outside, 0.5);
}

__attribute__((used)) static void twin(void)
{
	outside(1);
}

__attribute__((noinline)) void f(void (*body)(void))
{
	body();
	KEEP_FRAME();
}

__attribute__((noinline)) void tail_caller(void)
{
	inside(PAGES);
}

__attribute__((noinline)) void never_called(void)
{
	outside(2);
}

static void work(void)
{
	inside(PAGES);
}

static void idle(void)
{
}

static void call_often(void (*body)(void))
{
	for (int i = 0; i < CALLS; i++) {
		outside(PAGES);
		f(body);
	}
	outside(PAGES);
}

static void plain(void)
{
	call_often(work);
}

static void tail(void)
{
	tail_caller();
	outside(PAGES);
}

static void spin(void)
{
	spin_for(spin_inside, 0.03);
}

static void timed(void)
{
	for (int i = 0; i < 10; i++) {
		spin_for(spin_outside, 0.03);
		f(spin);
	}
}

/* Every call of f, the outermost too, returns to the same place. */
static void descend(void)
{
	static __thread int depth;

	if (++depth <= 3)
		f(descend);
	if (--depth)
		inside(PAGES);
}

static void recursion(void)
{
	void (*volatile start)(void) = descend;

	for (int i = 0; i < CALLS; i++) {
		start();
		outside(PAGES);
	}
}

static void jump_within_and_out(void)
{
	jmp_buf inner_place;

	if (!setjmp(inner_place))
		longjmp(inner_place, 1);
	inside(PAGES);
	longjmp(outer_place, 1);
}

static void jumps(void)
{
	for (volatile int i = 0; i < CALLS; i++) {
		if (!setjmp(outer_place))
			f(jump_within_and_out);
		outside(PAGES);
	}
}

static void run_threads(void *(*body)(void *))
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, body, NULL);
	outside(PAGES);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void touch_one_page(void)
{
	inside(1);
}

static void *race(void *unused)
{
	for (int i = 0; i < RACING_CALLS; i++) {
		f(touch_one_page);
		outside(1);
	}
	return unused;
}

static void racing(void)
{
	run_threads(race);
}

static pthread_barrier_t job_barrier;

static void *do_jobs(void *unused)
{
	for (int job = 0; job < 2 * CALLS; job++) {
		pthread_barrier_wait(&job_barrier);
		(job % 2 ? outside : inside)(PAGES);
		pthread_barrier_wait(&job_barrier);
	}
	return unused;
}

/* The worker is started for the first job, as in a pool. */
static void hand_over_job(void)
{
	static pthread_t worker;

	if (!worker)
		pthread_create(&worker, NULL, do_jobs, NULL);
	pthread_barrier_wait(&job_barrier);
	pthread_barrier_wait(&job_barrier);
}

static void pool(void)
{
	pthread_barrier_init(&job_barrier, NULL, 2);
	for (int i = 0; i < CALLS; i++) {
		f(hand_over_job);
		hand_over_job();
	}
}

static void *recurse(void *unused)
{
	recursion();
	return unused;
}

static void threaded_recursion(void)
{
	run_threads(recurse);
}

static void work_and_exit(void)
{
	inside(PAGES);
	syscall(SYS_exit, 0);
}

static void *exit_in_f(void *unused)
{
	f(work_and_exit);
	return unused;
}

static void thread_exit(void)
{
	run_threads(exit_in_f);
}

static void *exec_plain(void *unused)
{
	execl(program, program, "plain", NULL);
	return unused;
}

static void thread_exec(void)
{
	f(work);
	run_threads(exec_plain);
}

static void expect_success(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child || status)
		exit(1);
}

/* The child leaves f by a return for which only its parent is waiting. */
static void fork_and_return(void)
{
	pid_t child = fork();

	if (child)
		expect_success(child);
}

static void children(void)
{
	char *arguments[] = { program, "plain", NULL };
	pid_t parent = getpid();
	pid_t child;

	f(fork_and_return);
	plain();
	if (getpid() != parent)
		_exit(0);
	if (posix_spawn(&child, program, NULL, NULL, arguments, environ))
		exit(1);
	expect_success(child);
	plain();
}

static void count_trap(int number)
{
	traps += number == SIGTRAP;
}

static void trap_and_work(void)
{
	raise(SIGTRAP);
#ifdef __x86_64__
	__asm__ volatile("int3");
#else
	raise(SIGTRAP);
#endif
	inside(PAGES);
}

static void own_traps(void)
{
	signal(SIGTRAP, count_trap);
	call_often(trap_and_work);
	exit(traps == 2 * CALLS ? 7 : 1);
}

static void stop_and_work(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	raise(SIGSTOP);
	inside(PAGES);
}

static void stopped(void)
{
	f(stop_and_work);
}

static void crash(void)
{
	f(abort);
}

static int is_traced(void)
{
	char line[256];
	FILE *status = fopen("/proc/thread-self/status", "r");
	int traced = 0;

	while (status && fgets(line, sizeof(line), status))
		traced |= strncmp(line, "TracerPid:\t", 11) == 0 && line[11] != '0';
	if (status)
		fclose(status);
	return traced;
}

static void *call_until_free(void *unused)
{
	while (is_traced()) {
		for (int i = 0; i < 20; i++)
			f(idle);
	}
	plain();
	return unused;
}

static void outlast(void)
{
	run_threads(call_until_free);
	exit(7);
}

static void *release_and_wake(void *end)
{
	call_until_free(NULL);
	close(*(int *)end);
	return NULL;
}

/* A call that fails if the thread is so much as stopped. */
static void waiting(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);
	pthread_t thread;
	int ends[2];

	if (pipe(ends) < 0 || epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event) < 0)
		exit(2);
	pthread_create(&thread, NULL, release_and_wake, &ends[1]);
	exit(epoll_wait(poller, &event, 1, -1) == 1 ? 7 : 1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "plain", plain },
		{ "tail", tail },
		{ "timed", timed },
		{ "recursion", recursion },
		{ "threaded-recursion", threaded_recursion },
		{ "jumps", jumps },
		{ "racing", racing },
		{ "pool", pool },
		{ "thread-exit", thread_exit },
		{ "thread-exec", thread_exec },
		{ "children", children },
		{ "own-traps", own_traps },
		{ "stopped", stopped },
		{ "crash", crash },
		{ "outlast", outlast },
		{ "waiting", waiting },
	};

	program = argv[0];
	for (size_t i = 0; argc == 2 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
