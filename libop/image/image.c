#include "libop/image/image.h"

#include <inttypes.h>
#include <string.h>

#include "libutil/buffer.h"
#include "libutil/path.h"

struct op_image_id op_image_id_make(enum op_id_kind kind, const void *bytes, size_t size)
{
	struct op_image_id id = { 0 };

	if (size && kind != OP_ID_NONE) {
		id.kind = (uint8_t)kind;
		id.size = (uint8_t)OP_MIN(size, OP_MAX_ID_SIZE);
		memcpy(id.bytes, bytes, id.size);
	}
	return id;
}

struct op_image_id op_image_id_of_digest(struct op_digest digest)
{
	auto_buffer struct op_buffer bytes = { 0 };

	op_buffer_put_fixed(&bytes, digest.low, sizeof(digest.low));
	op_buffer_put_fixed(&bytes, digest.high, sizeof(digest.high));
	return op_image_id_make(OP_ID_HASH, bytes.items, bytes.count);
}

struct op_image_id op_image_id_of_bytes(const void *bytes, size_t size)
{
	return op_image_id_of_digest(op_digest_bytes(bytes, size));
}

bool op_image_id_equal(const struct op_image_id *a, const struct op_image_id *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

struct op_image_id_text op_image_id_show(const struct op_image_id *id)
{
	struct op_image_id_text shown = { 0 };
	char *at = stpcpy(shown.text, id->kind == OP_ID_HASH ? "hash-" : "");

	for (size_t i = 0; i < id->size; i++)
		at += snprintf(at, 3, "%02x", id->bytes[i]);
	return shown;
}

char *op_name_by_place(const struct op_image *image, uint64_t entry)
{
	return op_format("%s+0x%" PRIx64, op_base_name(image->path), entry);
}
