#include "libop/unwind/jit_cfi.h"

#include "libop/agent/jitdump_format.h"
#include "libutil/hash.h"
#include "libutil/units.h"

#define LARGEST_SIZE (32 * OP_MIB)

/* At most this much of a record is read. The rest is a name and code, or CFI that is too large. */
enum { LARGEST_RECORD = 64 * 1024, TABLE_SIZE = 4096 };

/* Many functions have the same CFI. */
struct shared_cfi {
	struct op_digest key;
	struct op_buffer eh_frame;
	uint64_t code_size;
	struct op_unwind_table *table; /* made when it is first needed */
};

struct code {
	uint64_t start;
	uint64_t end;
	uint64_t loaded_at;
	uint32_t cfi;
};

struct op_jit_cfi {
	uint64_t offset;
	const struct op_unwind_arch *arch; /* NULL until the header has been read */
	bool has_times;
	bool has_loads;
	struct op_buffer next_cfi; /* it comes before the record of its code */
	OP_TABLE(struct shared_cfi) shared;
	OP_VECTOR(struct code) code; /* only that which has CFI, by address */
	size_t shared_size;
	size_t tables_size;
};

struct op_jit_cfi *op_jit_cfi_create(void)
{
	return op_new(struct op_jit_cfi);
}

void op_jit_cfi_destroy(struct op_jit_cfi *cfi)
{
	if (!cfi)
		return;
	op_each (shared, &cfi->shared) {
		op_buffer_deinit(&shared->eh_frame);
		op_unwind_table_destroy(shared->table);
	}
	op_table_deinit(&cfi->shared);
	op_vector_deinit(&cfi->code);
	op_buffer_deinit(&cfi->next_cfi);
	free(cfi);
}

uint64_t op_jit_cfi_offset(const struct op_jit_cfi *cfi)
{
	return cfi->offset;
}

bool op_jit_cfi_seems_unused(const struct op_jit_cfi *cfi)
{
	return (cfi->has_loads || !cfi->arch) && !cfi->shared.count;
}

static size_t size_without_tables(const struct op_jit_cfi *cfi)
{
	return cfi->shared_size + cfi->code.count * sizeof(*cfi->code.items);
}

size_t op_jit_cfi_size(const struct op_jit_cfi *cfi)
{
	return size_without_tables(cfi) + cfi->tables_size;
}

bool op_jit_cfi_is_full(const struct op_jit_cfi *cfi)
{
	return cfi->tables_size >= LARGEST_SIZE;
}

/* Removes all code in the range, and then inserts code unless it is NULL. */
static void replace_code(struct op_jit_cfi *cfi, uint64_t start, uint64_t end,
			 const struct code *code)
{
	size_t first = op_vector_count_up_to(&cfi->code, end, start);
	size_t after = op_vector_count_up_to(&cfi->code, start, end - 1);
	size_t following = cfi->code.count - after;

	if (end <= start || (!code && first == after))
		return;
	op_vector_reserve(&cfi->code, cfi->code.count + 1);
	memmove(&cfi->code.items[first + !!code], &cfi->code.items[after],
		following * sizeof(*cfi->code.items));
	cfi->code.count = first + !!code + following;
	if (code)
		cfi->code.items[first] = *code;
}

static uint32_t share_next_cfi(struct op_jit_cfi *cfi, uint64_t code_size)
{
	struct op_digest key = op_digest_bytes(cfi->next_cfi.items, cfi->next_cfi.count);

	key.low ^= code_size;

	struct shared_cfi *shared = op_table_get(&cfi->shared, &key);

	if (!shared->eh_frame.count) {
		op_buffer_append(&shared->eh_frame, cfi->next_cfi.items, cfi->next_cfi.count);
		shared->code_size = code_size;
		cfi->shared_size += sizeof(*shared) + cfi->next_cfi.count;
	}
	return (uint32_t)(shared - cfi->shared.items);
}

static void take_load(struct op_jit_cfi *cfi, struct op_cursor *body, uint64_t time)
{
	struct op_jitdump_load load;

	op_cursor_copy(body, &load, sizeof(load));

	struct code code = { load.address, load.address + load.size,
			     .loaded_at = cfi->has_times ? time : 0 };
	bool has_cfi = cfi->next_cfi.count && size_without_tables(cfi) < LARGEST_SIZE;

	if (has_cfi)
		code.cfi = share_next_cfi(cfi, load.size);
	replace_code(cfi, code.start, code.end, has_cfi ? &code : NULL);
	cfi->next_cfi.count = 0;
	cfi->has_loads = true;
}

static const struct code *code_at(const struct op_jit_cfi *cfi, uint64_t address)
{
	size_t before = op_vector_count_up_to(&cfi->code, start, address);

	return before && address < cfi->code.items[before - 1].end ? &cfi->code.items[before - 1] :
								     NULL;
}

static void take_move(struct op_jit_cfi *cfi, struct op_cursor *body, uint64_t time)
{
	struct op_jitdump_move move;

	op_cursor_copy(body, &move, sizeof(move));

	const struct code *old = code_at(cfi, move.from);
	struct code moved = { move.to, move.to + move.size, cfi->has_times ? time : 0,
			      old ? old->cfi : 0 };

	replace_code(cfi, move.from, move.from + move.size, NULL);
	replace_code(cfi, moved.start, moved.end, old ? &moved : NULL);
}

/* The data is an .eh_frame, and then an .eh_frame_hdr that we do not need. */
static void take_cfi(struct op_jit_cfi *cfi, struct op_cursor *body)
{
	struct op_jitdump_unwinding header;

	op_cursor_copy(body, &header, sizeof(header));
	cfi->next_cfi.count = 0;
	if (header.size <= body->left && header.index_size < header.size)
		op_buffer_append(&cfi->next_cfi, body->at,
				 (size_t)(header.size - header.index_size));
}

static bool take_header(struct op_jit_cfi *cfi, struct op_cursor bytes)
{
	struct op_jitdump_header header;

	op_cursor_copy(&bytes, &header, sizeof(header));
	if (bytes.failed || header.magic != OP_JITDUMP_MAGIC || header.size < sizeof(header))
		return false;
	cfi->arch = op_unwind_arch_find(header.machine);
	cfi->has_times = !(header.flags & OP_JITDUMP_CYCLE_TIMES);
	cfi->offset = cfi->arch ? header.size : 0;
	return cfi->arch;
}

bool op_jit_cfi_add(struct op_jit_cfi *cfi, struct op_cursor bytes)
{
	uint64_t first_offset = cfi->offset;
	struct op_jitdump_record record;

	if (!cfi->arch)
		return take_header(cfi, bytes);
	while (bytes.left >= sizeof(record)) {
		memcpy(&record, bytes.at, sizeof(record));

		size_t needed = OP_MIN(record.size, LARGEST_RECORD);

		if (needed < sizeof(record) || needed > bytes.left)
			break;

		struct op_cursor body =
			op_cursor_over(bytes.at + sizeof(record), needed - sizeof(record));

		if (record.type == OP_JITDUMP_LOAD)
			take_load(cfi, &body, record.time);
		else if (record.type == OP_JITDUMP_MOVE)
			take_move(cfi, &body, record.time);
		else if (record.type == OP_JITDUMP_UNWINDING)
			take_cfi(cfi, &body);
		cfi->offset += record.size;
		op_cursor_take(&bytes, record.size);
	}
	return cfi->offset != first_offset;
}

struct op_unwind_table *op_jit_cfi_find(struct op_jit_cfi *cfi, uint64_t address, uint64_t time,
					uint64_t *start)
{
	const struct code *code = code_at(cfi, address);

	if (!code || code->loaded_at > time)
		return NULL;

	struct shared_cfi *shared = &cfi->shared.items[code->cfi];

	if (!shared->table && !op_jit_cfi_is_full(cfi)) {
		shared->table = op_unwind_table_of_jit_code(
			cfi->arch, op_buffer_cursor(&shared->eh_frame), shared->code_size);
		cfi->tables_size += TABLE_SIZE + shared->eh_frame.count;
	}
	*start = code->start;
	return shared->table;
}
