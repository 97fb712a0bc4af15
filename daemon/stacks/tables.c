#include "daemon/stacks/tables.h"

#include "libutil/errand.h"
#include "libutil/units.h"
#include "libutil/worker.h"

#define BUDGET (40 * OP_MIB)
#define KEPT_UNUSED_FOR (30 * OP_SECOND)

#define LONGEST_WAIT (250 * OP_MILLISECOND)

struct op_unwind_tables {
	const char *root;
	uint64_t patience_ns;
	struct op_worker *reader;
	pthread_mutex_t lock;
	pthread_cond_t has_read;
	OP_VECTOR(struct op_live_image *) images; /* those with a table asked for */
};

struct request {
	const char *root;
	struct op_live_image *image;
	struct op_image_user user;
	struct op_unwind_table *table;
};

struct op_unwind_tables *op_unwind_tables_create(const char *root, uint64_t ring_span_ns,
						 struct op_error *err)
{
	struct op_unwind_tables *tables = op_new(struct op_unwind_tables);
	pthread_condattr_t monotonic;

	tables->root = root;
	tables->patience_ns = OP_MIN(ring_span_ns / 3, LONGEST_WAIT);
	pthread_mutex_init(&tables->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&tables->has_read, &monotonic);
	tables->reader = op_worker_create("tables", tables, err);
	if (!tables->reader)
		op_unwind_tables_destroy(op_take(&tables));
	return tables;
}

static void drop_table(struct op_live_image *image)
{
	op_unwind_table_destroy(op_take(&image->unwind_table));
	image->table_state = OP_TABLE_ABSENT;
	op_live_image_release(image);
}

void op_unwind_tables_destroy(struct op_unwind_tables *tables)
{
	if (!tables)
		return;
	op_worker_destroy(tables->reader);
	op_each (image, &tables->images)
		drop_table(*image);
	op_vector_deinit(&tables->images);
	pthread_cond_destroy(&tables->has_read);
	pthread_mutex_destroy(&tables->lock);
	free(tables);
}

static void destroy_request(void *job)
{
	auto_free struct request *request = job;

	op_unwind_table_destroy(request->table);
	op_live_image_release(request->image);
}

static void load_table(void *job)
{
	struct request *request = job;
	struct op_error ignored;
	auto_close int fd =
		op_live_image_open(request->image, request->root, &request->user, &ignored);

	request->table = fd < 0 ? NULL : op_unwind_table_load(fd);
}

static void read_table(void *context, void *argument)
{
	struct op_unwind_tables *tables = context;
	struct request *request = argument;
	struct op_live_image *image = request->image;
	struct op_errand errand = {
		.run = load_table, .destroy = destroy_request, .job = request, .path = image->path
	};
	struct op_error ignored;

	if (op_errand_run(&errand, &ignored) == 0) {
		image->unwind_table = op_take(&request->table);
		destroy_request(request);
	}
	pthread_mutex_lock(&tables->lock);
	image->table_state = OP_TABLE_READ;
	pthread_mutex_unlock(&tables->lock);
	pthread_cond_broadcast(&tables->has_read);
}

void op_unwind_tables_request(struct op_unwind_tables *tables, struct op_live_image *image,
			      const struct op_image_user *user)
{
	struct request *request = op_new(struct request);
	uint64_t until = op_clock_ns(CLOCK_MONOTONIC) + tables->patience_ns;
	struct timespec deadline = op_ns_timespec(until);
	bool is_stuck = false;

	/*
	 * If an earlier one is taking long, waiting behind it for each new image would lose
	 * samples.
	 */
	op_each (earlier, &tables->images)
		is_stuck |= (*earlier)->table_state == OP_TABLE_REQUESTED;
	*request = (struct request){ tables->root, op_live_image_hold(image), *user, NULL };
	image->table_state = OP_TABLE_REQUESTED;
	op_vector_push(&tables->images, op_live_image_hold(image));
	op_worker_submit(tables->reader, read_table, request);

	pthread_mutex_lock(&tables->lock);
	while (!is_stuck && image->table_state == OP_TABLE_REQUESTED)
		is_stuck = pthread_cond_timedwait(&tables->has_read, &tables->lock, &deadline) != 0;
	pthread_mutex_unlock(&tables->lock);
}

static int compare_latest_first(const void *left, const void *right)
{
	const struct op_live_image *const *a = left;
	const struct op_live_image *const *b = right;

	return OP_COMPARE((*b)->table_used_at, (*a)->table_used_at);
}

void op_unwind_tables_sweep(struct op_unwind_tables *tables, uint64_t now)
{
	uint64_t size = 0;
	size_t kept = 0;

	op_vector_sort(&tables->images, compare_latest_first);
	op_each (slot, &tables->images) {
		struct op_live_image *image = *slot;

		if (image->table_state != OP_TABLE_READ) {
			tables->images.items[kept++] = image;
			continue;
		}
		/* One that could not be read is dropped too, so that it is tried again. */
		if (!image->unwind_table || image->references == 1 || size > BUDGET ||
		    image->table_used_at + KEPT_UNUSED_FOR < now) {
			drop_table(image);
			continue;
		}
		size += op_unwind_table_size(image->unwind_table);
		tables->images.items[kept++] = image;
	}
	tables->images.count = kept;
}
