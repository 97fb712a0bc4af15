/* usage: many_libraries FILE... It loads each, and calls its spin. It prints when it has ended. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#ifdef LIBRARY

unsigned spin(unsigned value);

unsigned spin(unsigned value)
{
	for (int i = 0; i < 400000; i++)
		value = value * 1103515245 + (value >> 7);
	return value;
}

#else

int main(int argc, char **argv)
{
	struct timespec now;

	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		unsigned (*spin)(unsigned) = library ? dlsym(library, "spin") : NULL;

		if (!spin)
			return 1;
		spin(i);
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%ld.%09ld\n", (long)now.tv_sec, now.tv_nsec);
	return 0;
}

#endif
