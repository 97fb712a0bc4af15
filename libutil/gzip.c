#include "libutil/gzip.h"

#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8, STEP = 1 << 20 };

void op_gzip(const struct op_buffer *plain, enum op_gzip_effort effort, struct op_buffer *packed)
{
	z_stream stream = { .next_in = plain->items };
	size_t left = plain->count;
	int status = deflateInit2(&stream, (int)effort, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
				  Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		uInt offered = (uInt)OP_MIN(left, (size_t)STEP);

		op_vector_reserve(packed, packed->count + STEP);
		stream.avail_in = offered;
		stream.next_out = packed->items + packed->count;
		stream.avail_out = STEP;
		status = deflate(&stream, offered == left ? Z_FINISH : Z_NO_FLUSH);
		left -= offered - stream.avail_in;
		packed->count += STEP - stream.avail_out;
	}

	/* With valid arguments, zlib fails only when it is out of memory. */
	if (status != Z_STREAM_END)
		abort();
	deflateEnd(&stream);
}
