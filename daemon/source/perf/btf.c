#include "daemon/source/perf/btf.h"

#include <linux/btf.h>

/* The bytes that follow a type's header, by kind. Older kernel headers lack the later kinds. */
static const struct {
	uint8_t fixed;
	uint8_t per_member;
} trailers[] = {
	[1] = { 4, 0 }, /* INT */
	[3] = { 12, 0 }, /* ARRAY */
	[4] = { 0, 12 }, /* STRUCT */
	[5] = { 0, 12 }, /* UNION */
	[6] = { 0, 8 }, /* ENUM */
	[13] = { 0, 8 }, /* FUNC_PROTO */
	[14] = { 4, 0 }, /* VAR */
	[15] = { 0, 12 }, /* DATASEC */
	[17] = { 4, 0 }, /* DECL_TAG */
	[19] = { 0, 12 }, /* ENUM64 */
};

enum { KIND_SHIFT = 24, KIND_MASK = 0x7f };

static struct op_cursor section(struct op_cursor btf, uint64_t offset, uint32_t size)
{
	op_cursor_take(&btf, offset);
	return op_cursor_take_part(&btf, size);
}

static void skip_type(struct op_cursor *types)
{
	struct btf_type type;

	op_cursor_copy(types, &type, sizeof(type));

	size_t kind = type.info >> KIND_SHIFT & KIND_MASK;
	uint64_t members = BTF_INFO_VLEN(type.info);

	if (kind < OP_COUNT_OF(trailers))
		op_cursor_take(types, trailers[kind].fixed + trailers[kind].per_member * members);
	else
		op_cursor_fail(types);
}

const char *op_btf_type_name(struct op_cursor btf, uint32_t type_id)
{
	struct op_cursor start = btf;
	struct btf_header header;

	op_cursor_copy(&start, &header, sizeof(header));
	if (header.magic != BTF_MAGIC || !type_id)
		return NULL;

	uint64_t base = header.hdr_len;
	struct op_cursor types = section(btf, base + header.type_off, header.type_len);
	struct op_cursor strings = section(btf, base + header.str_off, header.str_len);

	for (uint32_t id = 1; id < type_id && !types.failed; id++)
		skip_type(&types);
	op_cursor_take(&strings, op_cursor_native32(&types));

	const char *name = op_cursor_string(&strings);

	return types.failed || strings.failed ? NULL : name;
}
