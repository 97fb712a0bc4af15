#include "libutil/hash.h"

#define XXH_INLINE_ALL
#define XXH_NO_INLINE_HINTS 1 /* gcc -Og cannot honour forced inlining */
#include <xxhash.h>

#include "libutil/file.h"
#include "libutil/memory.h"

enum { CHUNK_SIZE = 64 * 1024 };

struct op_digest op_digest_bytes(const void *bytes, size_t size)
{
	XXH128_hash_t hash = XXH3_128bits(bytes, size);

	return (struct op_digest){ hash.low64, hash.high64 };
}

int op_digest_file(int fd, uint64_t size, struct op_digest *digest)
{
	auto_free char *chunk = op_alloc(CHUNK_SIZE, 1);
	XXH3_state_t state = { 0 };

	XXH3_128bits_reset(&state);
	for (uint64_t at = 0; at < size; at += CHUNK_SIZE) {
		size_t length = (size_t)OP_MIN(size - at, CHUNK_SIZE);

		if (op_read_at(fd, chunk, length, at) < 0)
			return -1;
		XXH3_128bits_update(&state, chunk, length);
	}

	XXH128_hash_t hash = XXH3_128bits_digest(&state);

	*digest = (struct op_digest){ hash.low64, hash.high64 };
	return 0;
}
