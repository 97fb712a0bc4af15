#include "daemon/stacks/tables.h"

#include "libutil/errand.h"
#include "libutil/units.h"

#define BUDGET (40 * OP_MIB)
#define KEPT_UNUSED_FOR (30 * OP_SECOND)

/* The job of the errand that reads a file. It may outlive the slot. */
struct loading {
	const struct op_host *host;
	struct op_live_image *image;
	struct op_image_user user;
	struct op_unwind_table *table;
};

int op_unwind_tables_init(struct op_unwind_tables *tables, const struct op_host *host,
			  int lookup_done_fd, struct op_error *err)
{
	*tables = (struct op_unwind_tables){ .host = host };
	return op_lookup_thread_init(&tables->loader, "tables", lookup_done_fd, err);
}

static void destroy_slot(struct op_unwind_slot *slot)
{
	slot->image->draining.unwind_table = NULL;
	op_live_image_release(slot->image);
	op_unwind_table_destroy(slot->table);
	free(slot);
}

void op_unwind_tables_deinit(struct op_unwind_tables *tables)
{
	op_lookup_thread_deinit(&tables->loader);
	op_each (slot, &tables->slots)
		destroy_slot(*slot);
	op_vector_deinit(&tables->slots);
}

static void destroy_loading(void *job)
{
	auto_free struct loading *loading = job;

	op_unwind_table_destroy(loading->table);
	op_live_image_release(loading->image);
}

static void load_table(void *job)
{
	struct loading *loading = job;
	struct op_error ignored;
	auto_close int fd =
		op_live_image_open(loading->image, loading->host, &loading->user, &ignored);

	loading->table = fd < 0 ? NULL : op_unwind_table_load(fd);
}

static void fill_slot(struct op_lookup *lookup)
{
	struct op_unwind_slot *slot = (struct op_unwind_slot *)lookup;
	struct loading *loading = op_new(struct loading);
	struct op_errand errand = { .run = load_table,
				    .destroy = destroy_loading,
				    .job = loading,
				    .path = slot->image->path };
	struct op_error ignored;

	*loading =
		(struct loading){ slot->host, op_live_image_hold(slot->image), slot->user, NULL };
	if (op_errand_run(&errand, &ignored) < 0)
		return;
	slot->table = op_take(&loading->table);
	destroy_loading(loading);
}

struct op_unwind_slot *op_unwind_tables_request(struct op_unwind_tables *tables,
						const struct op_task *task,
						const struct op_place *place)
{
	struct op_unwind_slot *slot = op_new(struct op_unwind_slot);

	slot->lookup.run = fill_slot;
	slot->host = tables->host;
	slot->image = op_live_image_hold(place->image);
	slot->user = op_task_as_user(task, place->mapping);

	/* Tables are loaded in turn, so behind one that is overdue this would be late too. */
	op_each (earlier, &tables->slots)
		slot->is_overdue |= (*earlier)->is_overdue && !(*earlier)->lookup.is_done;
	place->image->draining.unwind_table = slot;
	op_vector_push(&tables->slots, slot);
	op_lookup_start(&tables->loader, &slot->lookup);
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
		if (!slot->table || slot->image->references == 1 || size > BUDGET ||
		    slot->used_at + KEPT_UNUSED_FOR < now) {
			destroy_slot(slot);
			continue;
		}
		size += op_unwind_table_size(slot->table);
		tables->slots.items[kept++] = slot;
	}
	tables->slots.count = kept;
}
