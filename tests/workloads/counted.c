/* counted SCENARIO [ARGS]: threads that cause a known number of page faults when told to. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_THREADS = 300, STACK_SIZE = 256 * 1024, PAGES_IN_POOL = 1000 };

static pthread_t threads[MAX_THREADS];
static size_t thread_count;
static sem_t go;
static sem_t introduced;
static int released;

static void touch_pages(size_t count)
{
	size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	while (count--) {
		*(volatile char *)memory = 1;
		madvise(memory, page, MADV_DONTNEED);
	}
}

static void *touch_when_told(void *pages)
{
	sem_wait(&go);
	touch_pages(*(size_t *)pages);
	return NULL;
}

static void start_thread(void *(*function)(void *), void *argument)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (pthread_create(&threads[thread_count++], &attributes, function, argument) != 0)
		exit(1);
}

static void release_threads(void)
{
	for (size_t i = 0; i < thread_count; i++)
		sem_post(&go);
	for (size_t i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
}

static void *introduce_then_touch(void *pages)
{
	printf("%ld ", syscall(SYS_gettid));
	sem_post(&introduced);
	return touch_when_told(pages);
}

/* A thread for each argument. Prints their ids, then waits for a line or the end of the input. */
static int run_threads(char **arguments)
{
	static size_t pages[MAX_THREADS];

	for (size_t i = 0; arguments[i] && i < MAX_THREADS; i++) {
		pages[i] = strtoul(arguments[i], NULL, 10);
		start_thread(introduce_then_touch, &pages[i]);
		sem_wait(&introduced);
	}
	puts("");
	fflush(stdout);
	getchar();
	release_threads();
	return 0;
}

static void *await_line(void *unused)
{
	getchar();
	__atomic_store_n(&released, 1, __ATOMIC_RELAXED);
	return unused;
}

static size_t faults_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return (size_t)(usage.ru_minflt + usage.ru_majflt);
}

/*
 * Keeps adding threads until a line arrives, and then some more. Prints the faults from their
 * release on, and those of its whole life.
 */
static int run_pool(void)
{
	static size_t pages = PAGES_IN_POOL;
	pthread_t listener;

	pthread_create(&listener, NULL, await_line, NULL);
	while (!__atomic_load_n(&released, __ATOMIC_RELAXED)) {
		if (thread_count < MAX_THREADS - 10)
			start_thread(touch_when_told, &pages);
		if (thread_count == 100) {
			puts("growing");
			fflush(stdout);
		}
		usleep(300);
	}
	for (int i = 0; i < 10; i++)
		start_thread(touch_when_told, &pages);

	size_t before = faults_so_far();

	release_threads();

	size_t after = faults_so_far();

	printf("%zu %zu\n", after - before, after);
	return 0;
}

int main(int argc, char **argv)
{
	sem_init(&go, 0, 0);
	sem_init(&introduced, 0, 0);
	if (argc > 1 && strcmp(argv[1], "threads") == 0)
		return run_threads(argv + 2);
	return argc > 1 && strcmp(argv[1], "pool") == 0 ? run_pool() : 2;
}
