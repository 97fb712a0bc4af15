#include "daemon/stacks/tables.h"

#include "libutil/errand.h"
#include "libutil/units.h"

/* A jitdump that has had no CFI is looked at again only after this long. */
#define UNUSED_JITDUMP_RESTS (2 * OP_SECOND)

/* The more memory the tables take, the sooner an unused one is dropped. */
static const struct {
	uint64_t size; /* of all the tables that were used more recently */
	uint64_t kept_unused_for;
} allowances[] = {
	{ 40 * OP_MIB, 30 * OP_SECOND },
	{ 256 * OP_MIB, 5 * OP_SECOND },
};

/* The job of the errand that reads a file. It may outlive the slot. */
struct loading {
	const struct op_host *host;
	struct op_live_image *image;
	struct op_image_user user;
	struct op_text_chunks chunks; /* the code to read; without any, the table is loaded */
	struct op_unwind_table *table;
};

int op_unwind_tables_init(struct op_unwind_tables *tables, const struct op_host *host,
			  unsigned walker, int lookup_done_fd, struct op_error *err)
{
	*tables = (struct op_unwind_tables){ .host = host, .walker = walker };
	return op_lookup_thread_init(&tables->loader, "tables", lookup_done_fd, err);
}

static void destroy_slot(const struct op_unwind_tables *tables, struct op_unwind_slot *slot)
{
	slot->image->unwind_tables[tables->walker] = NULL;
	op_live_image_release(slot->image);
	op_unwind_table_destroy(slot->table);
	op_jit_cfi_destroy(slot->jit);
	free(slot);
}

void op_unwind_tables_deinit(struct op_unwind_tables *tables)
{
	op_lookup_thread_deinit(&tables->loader);
	op_each (slot, &tables->slots)
		destroy_slot(tables, *slot);
	op_vector_deinit(&tables->slots);
}

static void destroy_loading(void *job)
{
	auto_free struct loading *loading = job;

	op_unwind_table_destroy(loading->table);
	op_text_chunks_deinit(&loading->chunks);
	op_live_image_release(loading->image);
}

static void read_file(void *job)
{
	struct loading *loading = job;
	struct op_error ignored;
	auto_close int fd =
		op_live_image_open(loading->image, loading->host, &loading->user, &ignored);

	if (fd >= 0 && loading->chunks.count)
		op_text_chunks_read(&loading->chunks, fd);
	else if (fd >= 0)
		loading->table = op_unwind_table_load(fd);
}

/* NULL if the errand has failed. */
static struct loading *run_errand(const struct op_unwind_slot *slot,
				  const struct op_text_chunks *wanted)
{
	struct loading *loading = op_new(struct loading);
	struct op_errand errand = { .run = read_file,
				    .destroy = destroy_loading,
				    .job = loading,
				    .path = slot->image->path };
	struct op_error ignored;

	*loading =
		(struct loading){ slot->host, op_live_image_hold(slot->image), .user = slot->user };
	op_each (chunk, wanted)
		op_vector_push(&loading->chunks, *chunk);
	return op_errand_run(&errand, &ignored) < 0 ? NULL : loading;
}

static void load_table(struct op_lookup *lookup)
{
	struct op_unwind_slot *slot = (struct op_unwind_slot *)lookup;
	struct loading *loading = run_errand(slot, &(struct op_text_chunks){ 0 });

	if (!loading)
		return;
	slot->table = op_take(&loading->table);
	destroy_loading(loading);
}

static void load_code(struct op_lookup *lookup)
{
	struct op_unwind_slot *slot = (struct op_unwind_slot *)lookup;
	struct op_text *text = op_unwind_table_text(slot->table);
	struct loading *loading = run_errand(slot, &text->wanted);

	/* The chunks that were wanted are empty, which marks them as unreadable. */
	op_text_add(text, &text->wanted);
	if (!loading)
		return;
	op_text_add(text, &loading->chunks);
	destroy_loading(loading);
}

/* The job of the errand that reads a piece of a jitdump. */
struct dump_piece {
	struct loading file;
	uint64_t offset;
	size_t size;
	uint8_t bytes[128 * OP_KIB];
};

static void read_dump_piece(void *job)
{
	struct dump_piece *piece = job;
	struct op_error ignored;
	auto_close int fd = op_live_image_open(piece->file.image, piece->file.host,
					       &piece->file.user, &ignored);

	if (fd >= 0)
		piece->size = (size_t)OP_MAX(
			pread(fd, piece->bytes, sizeof(piece->bytes), (off_t)piece->offset), 0);
}

static void load_jit_cfi(struct op_lookup *lookup)
{
	enum { MOST_PIECES = 512 };
	struct op_unwind_slot *slot = (struct op_unwind_slot *)lookup;
	bool goes_on = true;

	for (int i = 0; goes_on && i < MOST_PIECES; i++) {
		struct dump_piece *piece = op_new(struct dump_piece);
		const struct op_errand errand = { read_dump_piece, destroy_loading, piece,
						  .path = slot->image->path };
		struct op_error ignored;

		piece->file = (struct loading){ slot->host, op_live_image_hold(slot->image),
						.user = slot->user };
		piece->offset = op_jit_cfi_offset(slot->jit);
		if (op_errand_run(&errand, &ignored) < 0)
			return;
		goes_on = op_jit_cfi_add(slot->jit, op_cursor_over(piece->bytes, piece->size));
		destroy_loading(piece);
	}
}

static void start_lookup(struct op_unwind_tables *tables, struct op_unwind_slot *slot,
			 struct op_image_user user, void (*run)(struct op_lookup *))
{
	bool is_overdue = false;

	/* Files are read in turn, so behind one that is overdue this would be late too. */
	op_each (earlier, &tables->slots)
		is_overdue |= (*earlier)->is_overdue && !(*earlier)->lookup.is_done;
	slot->is_overdue = is_overdue;
	slot->user = user;
	slot->lookup.run = run;
	slot->lookup.is_done = false;
	op_lookup_start(&tables->loader, &slot->lookup);
}

static struct op_unwind_slot *add_slot(struct op_unwind_tables *tables, struct op_live_image *image)
{
	struct op_unwind_slot *slot = op_new(struct op_unwind_slot);

	slot->host = tables->host;
	slot->image = op_live_image_hold(image);
	slot->lookup.is_done = true;
	image->unwind_tables[tables->walker] = slot;
	op_vector_push(&tables->slots, slot);
	return slot;
}

struct op_unwind_slot *op_unwind_tables_request(struct op_unwind_tables *tables,
						const struct op_task *task,
						const struct op_place *place)
{
	struct op_unwind_slot *slot = add_slot(tables, place->image);

	start_lookup(tables, slot, op_task_as_user(task, place->mapping), load_table);
	return slot;
}

void op_unwind_tables_request_code(struct op_unwind_tables *tables, const struct op_task *task,
				   const struct op_place *place)
{
	start_lookup(tables, op_unwind_tables_find(tables, place->image),
		     op_task_as_user(task, place->mapping), load_code);
}

struct op_unwind_slot *op_unwind_tables_of_jitdump(struct op_unwind_tables *tables,
						   const struct op_task *task, uint64_t time)
{
	const struct op_live_image *code = task->process->jit_code;
	struct op_live_image *dump = code->jit.dump;
	struct op_unwind_slot *slot = op_unwind_tables_find(tables, dump) ?: add_slot(tables, dump);

	slot->used_at = time;
	if (!slot->lookup.is_done)
		return slot;
	slot->jit = slot->jit ?: op_jit_cfi_create();

	bool may_rest = slot->read_at && op_jit_cfi_seems_unused(slot->jit);

	if (time <= slot->read_at + (may_rest ? UNUSED_JITDUMP_RESTS : 0))
		return slot;
	slot->read_at = OP_MAX(time, tables->host->now(tables->host));
	start_lookup(tables, slot, code->jit.dump_user, load_jit_cfi);
	return slot;
}

bool op_unwind_tables_give_up(struct op_unwind_tables *tables)
{
	bool has_marked = false;

	op_each (item, &tables->slots) {
		struct op_unwind_slot *slot = *item;

		if (!slot->lookup.is_done && !slot->is_overdue)
			slot->is_overdue = has_marked = true;
	}
	return has_marked;
}

static int compare_latest_first(const void *left, const void *right)
{
	const struct op_unwind_slot *const *a = left;
	const struct op_unwind_slot *const *b = right;

	return OP_COMPARE((*b)->used_at, (*a)->used_at);
}

static bool is_allowed_to_stay(const struct op_unwind_slot *slot, uint64_t size_of_others,
			       uint64_t now)
{
	for (size_t i = 0; i < OP_COUNT_OF(allowances); i++) {
		if (size_of_others <= allowances[i].size)
			return slot->used_at + allowances[i].kept_unused_for >= now;
	}
	return false;
}

void op_unwind_tables_sweep(struct op_unwind_tables *tables, uint64_t now)
{
	uint64_t size = 0;
	size_t kept = 0;

	op_vector_sort(&tables->slots, compare_latest_first);
	op_each (item, &tables->slots) {
		struct op_unwind_slot *slot = *item;

		if (!slot->lookup.is_done) {
			tables->slots.items[kept++] = slot;
			continue;
		}

		/* One that could not be loaded is dropped too, so that it is tried again. */
		if (!(slot->table || slot->jit) || slot->image->references == 1 ||
		    (slot->jit && op_jit_cfi_is_full(slot->jit)) ||
		    !is_allowed_to_stay(slot, size, now)) {
			destroy_slot(tables, slot);
			continue;
		}
		size += slot->table ? op_unwind_table_size(slot->table) :
				      op_jit_cfi_size(slot->jit);
		tables->slots.items[kept++] = slot;
	}
	tables->slots.count = kept;
}
