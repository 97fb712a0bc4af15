/* Images: the files, and other bodies of code, that samples fall in. */
#ifndef LIBOP_IMAGE_IMAGE_H
#define LIBOP_IMAGE_IMAGE_H

#include <stddef.h>
#include <stdint.h>

#include "libop/image/kind.h"
#include "libutil/hash.h"

/* These numbers are stored in sessions. */
enum op_id_kind { OP_ID_NONE = 0, OP_ID_BUILD_ID = 1, OP_ID_HASH = 2 };

enum { OP_MAX_ID_SIZE = 32 };

/* Unused bytes are zero, so ids compare as bytes. */
struct op_image_id {
	uint8_t kind;
	uint8_t size;
	uint8_t bytes[OP_MAX_ID_SIZE];
	uint8_t padding[6];
};

/* The id identifies an image. The path is only a label for display. */
struct op_image {
	enum op_image_kind kind;
	struct op_image_id id;
	const char *path;
	const char *problem; /* why its symbols were not kept, or "" */
};

/* Returns the address to display. For a kernel module, that omits the section number. */
static inline uint64_t op_shown_address(const struct op_image *image, uint64_t address)
{
	return op_image_traits(image->kind)->offsets == OP_OFFSET_IN_SECTION ? (uint32_t)address :
									       address;
}

/* "libc.so.6+0x1234", for a function whose name was stripped. The caller frees it. */
char *op_name_by_place(const struct op_image *image, uint64_t entry);

#define OP_KERNEL_IMAGE "vmlinux"
#define OP_VDSO_IMAGE "[vdso]"
#define OP_UNKNOWN_NAME "[unknown]"

/* A longer id is cut to OP_MAX_ID_SIZE bytes. */
struct op_image_id op_image_id_make(enum op_id_kind kind, const void *bytes, size_t size);
struct op_image_id op_image_id_of_digest(struct op_digest digest);
struct op_image_id op_image_id_of_bytes(const void *bytes, size_t size);
bool op_image_id_equal(const struct op_image_id *a, const struct op_image_id *b);

struct op_image_id_text {
	char text[2 * OP_MAX_ID_SIZE + 8];
};

/* Hex; a hash has "hash-" before it. */
struct op_image_id_text op_image_id_show(const struct op_image_id *id);

#endif
