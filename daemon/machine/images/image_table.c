#include "daemon/machine/images/image_table.h"

#include "libutil/buffer.h"
#include "libutil/errand.h"
#include "libutil/hash.h"
#include "libutil/text.h"
#include "libutil/units.h"
#include "libutil/worker.h"

#define REMEMBER_KEPT_FOR OP_MINUTE

enum { MAX_OPEN_BACKLOG = 16384 };

struct known_image {
	struct op_digest key;
	struct op_live_image *image;
	uint64_t last_mapped;
};

struct op_image_table {
	const struct op_host *host;
	struct op_worker *opener;
	struct op_live_image *vdso;
	struct op_live_image *vdso32; /* of 32-bit programs on a 64-bit kernel */
	OP_TABLE(struct known_image) known;
	struct op_buffer key;
	bool scanning;
};

struct open_request {
	const struct op_host *host;
	struct op_live_image *image;
	struct op_image_user user;
};

struct op_image_table *op_image_table_create(const struct op_host *host, struct op_error *err)
{
	struct op_image_table *table = op_new(struct op_image_table);

	table->host = host;
	table->opener = op_worker_create("opener", NULL, err);
	if (!table->opener) {
		free(table);
		return NULL;
	}
	table->vdso = op_live_image_named(OP_IMAGE_VDSO, OP_VDSO_IMAGE);
	table->vdso32 = op_live_image_named(OP_IMAGE_VDSO, "[vdso32]");
	table->vdso->keep_state = OP_KEEP_WANTED;
	table->vdso32->keep_state = OP_KEEP_WANTED;
	return table;
}

void op_image_table_destroy(struct op_image_table *table)
{
	if (!table)
		return;
	op_worker_destroy(table->opener);
	op_each (known, &table->known)
		op_live_image_release(known->image);
	op_table_deinit(&table->known);
	op_live_image_release(table->vdso);
	op_live_image_release(table->vdso32);
	op_buffer_deinit(&table->key);
	free(table);
}

static void destroy_request(void *job)
{
	auto_free struct open_request *request = job;

	op_live_image_release(request->image);
}

static void open_file(void *job)
{
	struct open_request *request = job;

	op_live_image_open_early(request->image, request->host, &request->user);
}

static void open_early(void *context, void *argument)
{
	struct open_request *request = argument;
	struct op_errand errand = { .run = open_file,
				    .destroy = destroy_request,
				    .job = request,
				    .path = request->image->path };
	struct op_error ignored;

	(void)context;

	/* If ours is the last reference, nothing can be sampled in it any more. */
	if (request->image->references == 1 || op_errand_run(&errand, &ignored) == 0)
		destroy_request(request);
}

void op_image_table_open_early(struct op_image_table *table, struct op_live_image *image,
			       const struct op_image_user *user)
{
	if (op_worker_backlog(table->opener) >= MAX_OPEN_BACKLOG)
		return;

	struct open_request *request = op_new(struct open_request);

	*request = (struct open_request){ table->host, op_live_image_hold(image), *user };
	op_worker_submit(table->opener, open_early, request);
}

static bool is_anonymous(const char *path)
{
	/* Some JIT runtimes map a memfd twice: once to write their code, and once to run it. */
	static const char *const prefixes[] = { "//anon",      "/anon_hugepage",
						"/dev/zero",   "/SYSV",
						"/dev/ashmem", "/memfd:doublemapper",
						"/memfd:jit-", "/memfd:vmem" };

	for (size_t i = 0; i < OP_COUNT_OF(prefixes); i++) {
		if (op_after_prefix(path, prefixes[i]))
			return true;
	}
	return path[0] != '/';
}

static struct known_image *look_up(struct op_image_table *table,
				   const struct op_mapping_record *mapping)
{
	table->key.count = 0;
	op_buffer_append(&table->key, &mapping->build_id, sizeof(mapping->build_id));
	op_buffer_put_varint(&table->key, mapping->device);
	op_buffer_put_varint(&table->key, mapping->inode);
	op_buffer_put_string(&table->key, mapping->path);

	struct op_digest digest = op_digest_bytes(table->key.items, table->key.count);

	return op_table_get(&table->known, &digest);
}

struct op_live_image *op_image_table_get(struct op_image_table *table,
					 const struct op_mapping_record *mapping,
					 const struct op_image_user *user, uint64_t time)
{
	if (strcmp(mapping->path, OP_VDSO_IMAGE) == 0)
		return op_live_image_hold(sizeof(void *) == 8 && mapping->end <= UINT32_MAX ?
						  table->vdso32 :
						  table->vdso);
	if (is_anonymous(mapping->path))
		return NULL;

	/* Without a build-id, the inode may have been rewritten since it was last mapped. */
	bool shareable = mapping->build_id.kind != OP_ID_NONE || table->scanning;
	struct known_image *known = shareable ? look_up(table, mapping) : NULL;
	struct op_live_image *image = known ? op_live_image_hold(known->image) : NULL;

	if (!image) {
		struct op_seen_file file = { *mapping, table->host->wall_time(table->host, time) };

		image = op_live_image_of_file(&file);
		op_image_table_open_early(table, image, user);
	}
	if (known && !known->image)
		known->image = op_live_image_hold(image);
	if (known)
		known->last_mapped = time;
	return image;
}

static void forget(struct op_image_table *table, struct known_image *known)
{
	op_live_image_release(known->image);
	op_table_remove(&table->known, known);
}

void op_image_table_begin_scan(struct op_image_table *table)
{
	table->scanning = true;
}

void op_image_table_end_scan(struct op_image_table *table)
{
	table->scanning = false;
	for (size_t i = table->known.count; i-- > 0;) {
		if (table->known.items[i].image->seen.mapping.build_id.kind == OP_ID_NONE)
			forget(table, &table->known.items[i]);
	}
}

void op_image_table_sweep(struct op_image_table *table, uint64_t now)
{
	for (size_t i = table->known.count; i-- > 0;) {
		struct known_image *known = &table->known.items[i];
		bool may_return = known->image->keep_state == OP_KEEP_DONE &&
				  now < known->last_mapped + REMEMBER_KEPT_FOR;

		if (known->image->references == 1 && !may_return)
			forget(table, known);
	}
}
