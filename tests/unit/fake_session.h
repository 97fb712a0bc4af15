/* Writes a session with known numbers into the directory "data". */
#ifndef TESTS_UNIT_FAKE_SESSION_H
#define TESTS_UNIT_FAKE_SESSION_H

#include <stdint.h>

enum { PROGRAM, LIBRARY, KERNEL };

struct fake_sample {
	uint32_t image;
	uint32_t offset; /* each image has functions at 0x100 and 0x200 */
	uint64_t count;
	uint64_t weight; /* 0 for 1000 each */
	int32_t tid; /* 0 for the idle task; 1 and 2 belong to one process */
	int32_t cpu;
	uint32_t event;
	uint32_t callers[2]; /* return addresses in the program, from the root, or 0 */
};

/* flags are those of each context. The list ends with a count of 0. */
void record_samples(unsigned flags, const struct fake_sample *samples);

/* light calls heavy, which calls work; and light calls itself and then work. */
void record_calls(void);

#endif
