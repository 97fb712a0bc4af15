/* 128-bit digests of bytes: collision-free in practice, but not cryptographic. */
#ifndef LIBUTIL_HASH_H
#define LIBUTIL_HASH_H

#include <stddef.h>
#include <stdint.h>

struct op_digest {
	uint64_t low;
	uint64_t high;
};

struct op_digest op_digest_bytes(const void *bytes, size_t size);

/* Digests the first size bytes of a file. Returns -1 with errno set if it is shorter. */
int op_digest_file(int fd, uint64_t size, struct op_digest *digest);

#endif
