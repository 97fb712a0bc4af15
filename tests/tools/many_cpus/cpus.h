/* Stands in for the kernel of a large machine. Each CPU runs a copy of the captured process. */
#ifndef TESTS_TOOLS_MANY_CPUS_CPUS_H
#define TESTS_TOOLS_MANY_CPUS_CPUS_H

#include "daemon/source/source.h"
#include "tests/tools/many_cpus/capture.h"

struct cpus {
	struct op_source source; /* reads the rings as the live source does */
	const struct capture *capture;
	size_t count;
	struct op_ring_set rings;
	struct op_ring_merge merge;

	/* For the thread that writes. */
	uint64_t taken;
	uint64_t lost;
};

/* The rings have the sizes that the collector would choose at this rate. */
struct cpus *cpus_create(const struct capture *capture, size_t count, uint64_t rate);
void cpus_destroy(struct cpus *cpus);

/* Has the next CPU in turn take a sample. True if its ring would now wake the collector. */
bool cpus_take_sample(struct cpus *cpus);

#endif
