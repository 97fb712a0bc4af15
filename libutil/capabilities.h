/* The calling thread's capabilities. In a set, bit N stands for capability N. */
#ifndef LIBUTIL_CAPABILITIES_H
#define LIBUTIL_CAPABILITIES_H

#include <stdint.h>

uint64_t op_permitted_capabilities(void);

/* It also empties the inheritable set. Fails with -1 and errno. */
int op_set_capabilities(uint64_t effective, uint64_t permitted);

#endif
