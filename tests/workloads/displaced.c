/*
 * Runs the cases of displaced.S, and prints how many there were. An idle thread never hits the
 * trigger "probe", so its breakpoints stay, and every one of those instructions is displaced.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { RIGHT_ANSWER = 42 };

extern int (*const cases[])(void);

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(void)
{
	pthread_t thread;
	int count = 0;

	pthread_create(&thread, NULL, idle, NULL);
	for (; cases[count]; count++) {
		if (cases[count]() != RIGHT_ANSWER) {
			fprintf(stderr, "case %d is wrong\n", count);
			return 1;
		}
	}
	printf("%d\n", count);
	return 0;
}
