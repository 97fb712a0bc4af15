#include "libop/odb/file.h"

#include <inttypes.h>

#include "libutil/file.h"
#include "libutil/units.h"

#define MAGIC "DAE\n"
#define LARGEST_FILE OP_GIB
#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

enum {
	MAGIC_SIZE = 4,
	LARGEST_HEADER = 4096,
	DESCRIPTOR_SIZE = 32, /* the capacity, the nodes in use, and padding */
	NODE_SIZE = 16, /* the key, the count, and the next node of its chain */
	BUCKET_SIZE = 4,
	SMALLEST_CAPACITY = 128,
};

static const struct {
	const char *abi_name;
	uint32_t size;
} fields[OP_ODB_FIELDS] = {
	{ "version", 4 },	  { "cpu_type", 4 },   { "ctr_event", 4 },	  { "ctr_um", 4 },
	{ "ctr_count", 4 },	  { "is_kernel", 4 },  { "cpu_speed", 8 },	  { "mtime", 8 },
	{ "cg_to_is_kernel", 4 }, { "anon_start", 8 }, { "cg_to_anon_start", 8 },
};

/* 32-bit x86 aligns 64-bit fields to 4 bytes, and all others to 8. */
static const struct usual_layout {
	bool is_newest;
	bool is_packed;
	struct op_odb_layout layout;
} usual_layouts[] = {
	{ true, false, { 72, { 4, 8, 12, 16, 20, 24, 32, 40, 48, 56, 64 } } },
	{ true, true, { 64, { 4, 8, 12, 16, 20, 24, 28, 36, 44, 48, 56 } } },
	{ false, false, { 88, { 4, 8, 12, 16, 20, 24, 32, 40, 48, 64, 72 } } },
	{ false, true, { 80, { 4, 8, 12, 16, 20, 24, 28, 36, 44, 60, 68 } } },
};

static const struct op_odb_layout *native_layout(uint64_t version)
{
	struct probe {
		uint32_t first;
		uint64_t second;
	};
	size_t row = version == OP_ODB_NEWEST ? 0 : 2;

	return &usual_layouts[row + (offsetof(struct probe, second) == 4)].layout;
}

static int take_abi_line(struct op_odb_layout *layout, char *line, struct op_error *err)
{
	const char *key = op_next_word(&line);
	const char *field = op_after_prefix(key, "offsetof_header_");
	uint32_t *target = strcmp(key, "sizeof_struct_opd_header") == 0 ? &layout->size : NULL;
	uint64_t value;

	for (size_t i = 0; field && i < OP_ODB_FIELDS; i++) {
		if (strcmp(field, fields[i].abi_name) == 0)
			target = &layout->offsets[i];
	}
	if (!target)
		return 0;
	if (op_parse_number(op_trim(line), MAGIC_SIZE, LARGEST_HEADER, &value, err) < 0)
		return op_fail_within(err, "%s", key);
	*target = (uint32_t)value;
	return 0;
}

int op_odb_layout_read(struct op_odb_layout *layout, const char *path, struct op_error *err)
{
	auto_buffer struct op_buffer text = { 0 };
	struct op_odb_layout found = { 0 };
	struct op_lines lines;

	if (op_read_file(AT_FDCWD, path, 64 * OP_KIB, &text) < 0)
		return op_fail_os(err, errno, "cannot read %s", path);
	if (op_lines_init(&lines, &text, err) < 0)
		return op_fail_within(err, "%s", path);
	for (char *line; (line = op_lines_next(&lines));) {
		if (take_abi_line(&found, line, err) < 0)
			return op_fail_within(err, "%s:%u", path, lines.number);
	}
	for (size_t i = 0; i < OP_ODB_FIELDS; i++) {
		if (!found.offsets[i] || found.offsets[i] + fields[i].size > found.size)
			return op_fail(err,
				       "%s does not say where %s is; give the file \"abi\" of the "
				       "session directory",
				       path, fields[i].abi_name);
	}
	*layout = found;
	return 0;
}

struct content {
	const uint8_t *bytes;
	size_t size;
	bool is_big_endian;
};

/* The caller has checked the bounds. */
static uint64_t number_at(const struct content *content, uint64_t offset, uint32_t size)
{
	uint64_t value = 0;

	for (uint32_t i = 0; i < size; i++)
		value = value << 8 |
			content->bytes[offset + (content->is_big_endian ? i : size - 1 - i)];
	return value;
}

static bool fits(const struct content *content, const struct op_odb_layout *layout)
{
	if (!layout || layout->offsets[OP_ODB_VERSION] != MAGIC_SIZE || !layout->size ||
	    content->size < layout->size + DESCRIPTOR_SIZE)
		return false;

	uint64_t capacity = number_at(content, layout->size, 4);

	return number_at(content, layout->size + 4, 4) <= capacity &&
	       content->size ==
		       layout->size + DESCRIPTOR_SIZE + capacity * (NODE_SIZE + BUCKET_SIZE);
}

/* Version 0x11 has a shorter mtime on 32-bit machines, so those layouts need the "abi" file. */
static const struct op_odb_layout *choose_layout(const struct content *content, uint64_t version,
						 const struct op_odb_layout *given)
{
	if (fits(content, given))
		return given;
	for (size_t i = 0; i < OP_COUNT_OF(usual_layouts); i++) {
		const struct usual_layout *usual = &usual_layouts[i];

		if (usual->is_newest == (version == OP_ODB_NEWEST) &&
		    !(usual->is_packed && version == OP_ODB_OLDEST) &&
		    fits(content, &usual->layout))
			return &usual->layout;
	}
	return NULL;
}

static void read_header(struct op_odb_file *file, const struct content *content,
			const struct op_odb_layout *layout)
{
	const uint32_t *offsets = layout->offsets;
	bool has_short_mtime = offsets[OP_ODB_CALLEE_IS_KERNEL] == offsets[OP_ODB_MTIME] + 4;

	for (size_t i = 0; i < OP_ODB_FIELDS; i++)
		file->header[i] =
			number_at(content, offsets[i],
				  i == OP_ODB_MTIME && has_short_mtime ? 4 : fields[i].size);
	file->is_native =
		content->is_big_endian == HOST_IS_BIG_ENDIAN &&
		!memcmp(layout, native_layout(file->header[OP_ODB_VERSION]), sizeof(*layout));
}

int op_odb_file_parse(struct op_odb_file *file, const void *bytes, size_t size,
		      const struct op_odb_layout *given, struct op_error *err)
{
	struct content content = { bytes, size, false };

	file->count = 0;
	if (size < MAGIC_SIZE + 4 || memcmp(bytes, MAGIC, MAGIC_SIZE) != 0)
		return op_fail_damaged(err, "it is not one of OProfile's sample files");
	content.is_big_endian = !content.bytes[MAGIC_SIZE];

	uint64_t version = number_at(&content, MAGIC_SIZE, 4);

	if (version < OP_ODB_OLDEST || version > OP_ODB_NEWEST)
		return op_fail(err,
			       "it is of version 0x%" PRIx64
			       ", and only 0x11 to 0x13 (as of OProfile "
			       "0.9.7 to 1.5) can be read",
			       version);

	const struct op_odb_layout *layout = choose_layout(&content, version, given);

	if (!layout)
		return op_fail_damaged(
			err, "it is cut short or damaged, or needs the file \"abi\" of the "
			     "machine that wrote it");
	read_header(file, &content, layout);

	uint64_t used = number_at(&content, layout->size + 4, 4);

	for (uint64_t index = 1; index < used; index++) {
		uint64_t at = layout->size + DESCRIPTOR_SIZE + index * NODE_SIZE;
		struct op_odb_node node = { number_at(&content, at, 8),
					    (uint32_t)number_at(&content, at + 8, 4) };

		op_vector_push(file, node);
	}
	return 0;
}

int op_odb_file_read(struct op_odb_file *file, int dir_fd, const char *path,
		     const struct op_odb_layout *given, struct op_error *err)
{
	auto_buffer struct op_buffer bytes = { 0 };

	if (op_read_file(dir_fd, path, LARGEST_FILE, &bytes) < 0)
		return op_fail_os(err, errno, "it cannot be read");
	return op_odb_file_parse(file, bytes.items, bytes.count, given, err);
}

static void put_number(uint8_t *at, uint64_t value, uint32_t size)
{
	uint32_t word = (uint32_t)value;

	memcpy(at, size == sizeof(word) ? (const void *)&word : &value, size);
}

void op_odb_file_encode(const struct op_odb_file *file, struct op_buffer *bytes)
{
	const struct op_odb_layout *layout = native_layout(file->header[OP_ODB_VERSION]);
	size_t capacity = SMALLEST_CAPACITY;

	while (capacity <= file->count)
		capacity *= 2;
	op_buffer_deinit(bytes);
	bytes->count = layout->size + DESCRIPTOR_SIZE + capacity * (NODE_SIZE + BUCKET_SIZE);
	bytes->capacity = bytes->count;
	bytes->items = op_alloc(bytes->count, 1);

	uint8_t *nodes = bytes->items + layout->size + DESCRIPTOR_SIZE;
	uint8_t *buckets = nodes + capacity * NODE_SIZE;

	memcpy(bytes->items, MAGIC, MAGIC_SIZE);
	for (size_t i = 0; i < OP_ODB_FIELDS; i++)
		put_number(bytes->items + layout->offsets[i], file->header[i], fields[i].size);
	put_number(bytes->items + layout->size, capacity, 4);
	put_number(bytes->items + layout->size + 4, file->count + 1, 4);
	for (size_t index = 1; index <= file->count; index++) {
		const struct op_odb_node *node = &file->items[index - 1];
		uint32_t folded = (uint32_t)(node->key ^ node->key >> 32);
		uint8_t *bucket = buckets + ((folded ^ folded >> 8) & (capacity - 1)) * BUCKET_SIZE;
		uint8_t *at = nodes + index * NODE_SIZE;

		put_number(at, node->key, 8);
		put_number(at + 8, node->count, 4);
		memcpy(at + 12, bucket, BUCKET_SIZE);
		put_number(bucket, index, BUCKET_SIZE);
	}
}
