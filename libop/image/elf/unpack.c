#include "libop/image/elf/unpack.h"

#include <sys/mman.h>
#define ZLIB_CONST
#include <zlib.h>
#ifdef HAVE_LZMA
#include <lzma.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "libutil/file.h"
#include "libutil/units.h"

#define MAX_UNPACKED OP_GIB

enum { CHUNK_SIZE = 64 * 1024 };

struct output {
	int fd;
	int failure; /* the errno of a write, or 0 */
	uint64_t size;
	uint8_t chunk[CHUNK_SIZE];
};

static bool flush(struct output *output, size_t size)
{
	output->size += size;
	if (output->size > MAX_UNPACKED)
		return false;
	if (op_write_all(output->fd, output->chunk, size) < 0)
		output->failure = errno;
	return !output->failure;
}

static bool unpack_gzip(const void *bytes, size_t size, struct output *output)
{
	z_stream stream = { .next_in = bytes, .avail_in = (uInt)size };
	int state = inflateInit2(&stream, MAX_WBITS + 16);

	while (state == Z_OK) {
		stream.next_out = output->chunk;
		stream.avail_out = CHUNK_SIZE;
		state = inflate(&stream, Z_NO_FLUSH);
		if (!flush(output, CHUNK_SIZE - stream.avail_out))
			state = Z_ERRNO;
	}
	inflateEnd(&stream);
	return state == Z_STREAM_END;
}

#ifdef HAVE_LZMA
static bool unpack_xz(const void *bytes, size_t size, struct output *output)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret state = lzma_stream_decoder(&stream, 128 * OP_MIB, 0);

	stream.next_in = bytes;
	stream.avail_in = size;
	while (state == LZMA_OK) {
		stream.next_out = output->chunk;
		stream.avail_out = CHUNK_SIZE;
		state = lzma_code(&stream, LZMA_FINISH);
		if (!flush(output, CHUNK_SIZE - stream.avail_out))
			state = LZMA_DATA_ERROR;
	}
	lzma_end(&stream);
	return state == LZMA_STREAM_END;
}
#else
#define unpack_xz NULL
#endif

#ifdef HAVE_ZSTD
static bool unpack_zstd(const void *bytes, size_t size, struct output *output)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer input = { bytes, size, 0 };
	size_t wanted = 1;

	for (bool moved = stream; moved && wanted;) {
		ZSTD_outBuffer chunk = { output->chunk, CHUNK_SIZE, 0 };
		size_t before = input.pos;

		wanted = ZSTD_decompressStream(stream, &chunk, &input);
		if (!flush(output, chunk.pos))
			wanted = SIZE_MAX;
		moved = !ZSTD_isError(wanted) && (chunk.pos || input.pos > before);
	}
	ZSTD_freeDStream(stream);
	return !wanted;
}
#else
#define unpack_zstd NULL
#endif

static const struct {
	const char *name;
	const char *suffix;
	const char *magic;
	bool (*unpack)(const void *bytes, size_t size, struct output *output);
} formats[] = {
	{ "gzip", ".gz", "\x1f\x8b", unpack_gzip },
	{ "xz", ".xz", "\3757zXZ", unpack_xz },
	{ "zstd", ".zst", "\x28\xb5\x2f\xfd", unpack_zstd },
};

int op_unpack(const void *bytes, size_t size, struct op_error *err)
{
	for (size_t i = 0; i < OP_COUNT_OF(formats); i++) {
		size_t magic_size = strlen(formats[i].magic);

		if (size < magic_size || memcmp(bytes, formats[i].magic, magic_size) != 0)
			continue;
		if (!formats[i].unpack)
			return op_fail_as(err, OP_ERROR_UNSUPPORTED,
					  "this opscope was built without %s", formats[i].name);

		auto_free struct output *output = op_new(struct output);
		auto_close int fd = memfd_create("unpacked", MFD_CLOEXEC);

		if (fd < 0)
			return op_fail_os(err, errno, "cannot unpack it");
		output->fd = fd;
		if (formats[i].unpack(bytes, size, output))
			return op_take_fd(&fd);
		if (output->failure)
			return op_fail_os(err, output->failure, "cannot unpack it");
		return op_fail_damaged(err, "its %s data is damaged, or over 1 GB",
				       formats[i].name);
	}
	return op_fail_as(err, OP_ERROR_UNSUPPORTED, "it is packed in an unknown way");
}

int op_open_unpacked(const char *path, struct op_error *err)
{
	auto_close int fd = op_open_regular(AT_FDCWD, path, 0, NULL);
	auto_buffer struct op_buffer packed = { 0 };

	if (fd < 0)
		return op_fail_os(err, errno, "cannot open it");
	for (size_t i = 0; i < OP_COUNT_OF(formats); i++) {
		if (!op_has_suffix(path, formats[i].suffix))
			continue;
		if (op_read_fd(fd, MAX_UNPACKED, &packed) < 0)
			return op_fail_os(err, errno, "cannot read it");
		return op_unpack(packed.items, packed.count, err);
	}
	return op_take_fd(&fd);
}
