#include "libop/store/image_store.h"

#include <stdatomic.h>

#include "libop/session/format/block.h"
#include "libutil/file.h"

enum { SYMBOLS_PER_BLOCK = 128 };

struct block_place {
	uint64_t first_address;
	uint64_t offset;
	bool wanted;
};

struct block_places {
	OP_VECTOR_FIELDS(struct block_place);
};

static atomic_uint_least64_t space_added;

void op_image_store_count_space(uint64_t space)
{
	space_added += space;
}

uint64_t op_image_store_space_added(void)
{
	return space_added;
}

char *op_image_store_name(const struct op_image_id *id, const char *suffix)
{
	return op_format("%s%s", op_image_id_show(id).text, suffix);
}

int op_image_store_open(int images_fd, const struct op_image_id *id, const char *suffix)
{
	auto_free char *name = op_image_store_name(id, suffix);

	errno = ENOENT;
	return images_fd < 0 ? -1 : op_open_regular(images_fd, name, 0, NULL);
}

bool op_image_store_has(int images_fd, const struct op_image_id *id, const char *suffix)
{
	auto_free char *name = op_image_store_name(id, suffix);

	return faccessat(images_fd, name, F_OK, 0) == 0;
}

static void encode_ranges(const struct op_symtab *symtab, size_t first, size_t end,
			  struct op_buffer *payload)
{
	uint64_t position = 0;

	op_buffer_put_varint(payload, end - first);
	for (size_t i = first; i < end; i++) {
		const struct op_symbol_range *range = &symtab->ranges.items[i];

		op_buffer_put_varint(payload, range->start - position);
		op_buffer_put_varint(payload, range->end - range->start);
		op_buffer_put_varint(payload, range->start - range->entry);
		position = range->end;
	}
	for (size_t i = first; i < end; i++)
		op_buffer_put_string(payload, op_symtab_name(symtab, &symtab->ranges.items[i]));
}

static bool decode_ranges(struct op_cursor *payload, struct op_symtab *symtab)
{
	size_t first = symtab->ranges.count;
	uint64_t position = 0;

	for (uint32_t left = op_cursor_count(payload); left; left--) {
		struct op_symbol_range *range = op_vector_add(&symtab->ranges);

		range->start = position + op_cursor_varint(payload);
		range->end = range->start + op_cursor_varint(payload);
		range->entry = range->start - op_cursor_varint(payload);
		position = range->end;
	}
	for (size_t i = first; i < symtab->ranges.count; i++) {
		const char *name = op_cursor_string(payload);

		symtab->ranges.items[i].name = op_symtab_add_name(symtab, name, strlen(name));
	}
	return !payload->failed;
}

int op_image_store_keep_symbols(int images_fd, const struct op_image_id *id,
				const struct op_symtab *symtab,
				const struct op_ownership *ownership, struct op_draft_batch *batch,
				struct op_error *err)
{
	auto_free char *name = op_image_store_name(id, OP_KEPT_SYMBOLS);
	auto_buffer struct op_buffer index = { 0 };
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer blocks = { 0 };
	auto_buffer struct op_buffer head = { 0 };
	op_auto(op_draft_deinit) struct op_draft draft = { 0 };
	size_t count = symtab->ranges.count;

	op_buffer_put_varint(&index, symtab->source);
	op_buffer_put_varint(&index, symtab->segments.count);
	op_each (segment, &symtab->segments) {
		op_buffer_put_varint(&index, segment->offset);
		op_buffer_put_varint(&index, segment->size);
		op_buffer_put_varint(&index, segment->address);
	}
	op_buffer_put_varint(&index, (count + SYMBOLS_PER_BLOCK - 1) / SYMBOLS_PER_BLOCK);
	for (size_t first = 0; first < count; first += SYMBOLS_PER_BLOCK) {
		op_buffer_put_varint(&index, symtab->ranges.items[first].start);
		op_buffer_put_varint(&index, blocks.count);
		encode_ranges(symtab, first, OP_MIN(first + SYMBOLS_PER_BLOCK, count), &payload);
		op_put_block(&blocks, OP_BLOCK_SYMBOLS, &payload);
	}
	op_buffer_put_varint(&index, symtab->fingerprints.count);
	op_each (fingerprint, &symtab->fingerprints) {
		op_buffer_put_fixed(&index, fingerprint->low, sizeof(fingerprint->low));
		op_buffer_put_fixed(&index, fingerprint->high, sizeof(fingerprint->high));
	}
	op_put_file_header(&head, OP_FILE_SYMBOLS);
	op_put_block(&head, OP_BLOCK_SYMBOL_INDEX, &index);

	if (op_draft_begin(&draft, images_fd, ownership) < 0 ||
	    op_write_all(draft.fd, head.items, head.count) < 0 ||
	    op_write_all(draft.fd, blocks.items, blocks.count) < 0 ||
	    op_draft_batch_add(batch, &draft, name) < 0)
		return op_fail_os(err, errno, "cannot write its symbols");
	op_image_store_count_space(op_space_for(head.count + blocks.count));
	return 0;
}

static bool decode_index(struct op_cursor *payload, struct op_symtab *symtab,
			 struct block_places *places)
{
	symtab->source = op_cursor_below(payload, UINT8_MAX);
	for (uint32_t left = op_cursor_count(payload); left; left--) {
		struct op_code_segment *segment = op_vector_add(&symtab->segments);

		segment->offset = op_cursor_varint(payload);
		segment->size = op_cursor_varint(payload);
		segment->address = op_cursor_varint(payload);
	}
	for (uint32_t left = op_cursor_count(payload); left; left--) {
		struct block_place *place = op_vector_add(places);

		place->first_address = op_cursor_varint(payload);
		place->offset = op_cursor_varint(payload);
	}
	for (uint32_t left = payload->left ? op_cursor_count(payload) : 0; left; left--) {
		struct op_digest *fingerprint = op_vector_add(&symtab->fingerprints);

		fingerprint->low = op_cursor_fixed(payload, sizeof(fingerprint->low));
		fingerprint->high = op_cursor_fixed(payload, sizeof(fingerprint->high));
	}
	return !payload->failed;
}

static void mark_wanted(const struct op_symtab *symtab, const uint64_t *offsets, size_t count,
			struct block_places *places)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t address;

		if (!op_symtab_address(symtab, offsets[i], &address))
			continue;

		size_t before = op_vector_count_up_to(places, first_address, address);

		if (before)
			places->items[before - 1].wanted = true;
	}
}

static int load_symbols(int fd, const uint64_t *offsets, size_t offset_count,
			struct op_symtab *symtab, struct op_error *err)
{
	auto_vector struct block_places places = { 0 };
	auto_buffer struct op_buffer content = { 0 };
	auto_block_reader struct op_block_reader reader = { 0 };
	uint8_t header_bytes[OP_FILE_HEADER_SIZE];

	if (op_read_at(fd, header_bytes, sizeof(header_bytes), 0) < 0)
		return op_fail_damaged(err, "it is cut short");

	struct op_cursor header = op_cursor_over(header_bytes, sizeof(header_bytes));

	if (op_check_file_header(&header, OP_FILE_SYMBOLS, err) < 0 ||
	    op_block_read_at(fd, OP_FILE_HEADER_SIZE, OP_BLOCK_SYMBOL_INDEX, &content, &reader,
			     err) < 0)
		return -1;
	if (!decode_index(&reader.payload, symtab, &places))
		return op_fail_damaged(err, "its index is damaged");

	uint64_t base = OP_FILE_HEADER_SIZE + content.count;

	if (offset_count != OP_ALL_SYMBOLS)
		mark_wanted(symtab, offsets, offset_count, &places);
	op_each (place, &places) {
		if (!place->wanted && offset_count != OP_ALL_SYMBOLS)
			continue;
		if (op_block_read_at(fd, base + place->offset, OP_BLOCK_SYMBOLS, &content, &reader,
				     err) < 0)
			return -1;
		if (!decode_ranges(&reader.payload, symtab))
			return op_fail_damaged(err, "a block is damaged");
	}
	return 0;
}

int op_image_store_load_symbols(int images_fd, const struct op_image_id *id,
				const uint64_t *offsets, size_t offset_count,
				struct op_symtab *symtab, struct op_error *err)
{
	auto_free char *name = op_image_store_name(id, OP_KEPT_SYMBOLS);
	auto_close int fd = op_image_store_open(images_fd, id, OP_KEPT_SYMBOLS);

	if (fd < 0)
		return op_fail_os(err, errno, "cannot read images/%s", name);
	if (load_symbols(fd, offsets, offset_count, symtab, err) == 0)
		return 0;
	op_symtab_deinit(symtab);
	return op_fail_within(err, "images/%s", name);
}
