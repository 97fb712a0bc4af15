#include "daemon/machine/images/live_image.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "libutil/file.h"
#include "libutil/units.h"

enum { MAX_HELD_FILES = 4096 };

static atomic_long held_files;

static pthread_mutex_t pin_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, op_live_image) pinned;

void op_live_image_pin(struct op_live_image *image)
{
	pthread_mutex_lock(&pin_lock);
	if (!image->pin.le_prev)
		LIST_INSERT_HEAD(&pinned, image, pin);
	pthread_mutex_unlock(&pin_lock);
}

static void unpin(struct op_live_image *image)
{
	pthread_mutex_lock(&pin_lock);
	if (image->pin.le_prev)
		LIST_REMOVE(image, pin);
	pthread_mutex_unlock(&pin_lock);
}

void op_live_images_list_pinned(struct op_string_pool *ids)
{
	pthread_mutex_lock(&pin_lock);
	for (const struct op_live_image *image = LIST_FIRST(&pinned); image;
	     image = LIST_NEXT(image, pin))
		op_string_pool_add(ids, op_image_id_show(&image->stored.id).text);
	pthread_mutex_unlock(&pin_lock);
}

struct op_live_image *op_live_image_named(enum op_image_kind kind, const char *name)
{
	struct op_live_image *image = op_new(struct op_live_image);

	image->references = 1;
	image->keep_state = OP_KEEP_DONE;
	image->kind = kind;
	image->traits = op_image_traits(kind);
	image->path = op_strdup(name);
	image->seen.mapping.path = image->path;
	image->held.fd = -1;
	pthread_mutex_init(&image->held.lock, NULL);
	return image;
}

struct op_live_image *op_live_image_of_file(const struct op_seen_file *file)
{
	struct op_live_image *image = op_live_image_named(OP_IMAGE_FILE, file->mapping.path);

	image->keep_state = OP_KEEP_WANTED;
	image->seen = *file;
	image->seen.mapping.path = image->path;
	image->stored.id = file->mapping.build_id;
	return image;
}

struct op_live_image *op_live_image_of_jit_code(int32_t pid)
{
	static atomic_uint created;
	auto_free char *name = op_format("anon (tgid:%d)", pid);
	struct op_live_image *image = op_live_image_named(OP_IMAGE_ANONYMOUS, name);
	const uint64_t unique[] = { op_clock_ns(CLOCK_REALTIME), (uint64_t)getpid(), (uint64_t)pid,
				    created++ };

	image->stored.id = op_image_id_of_bytes(unique, sizeof(unique));
	image->keep_state = OP_KEEP_WANTED;
	image->jit.files = op_jit_files_create();
	return image;
}

struct op_live_image *op_live_image_hold(struct op_live_image *image)
{
	if (image)
		image->references++;
	return image;
}

static int take_held_file(struct op_live_image *image)
{
	if (image->held.fd >= 0)
		held_files--;
	return op_take_fd(&image->held.fd);
}

void op_live_image_release(struct op_live_image *image)
{
	if (!image || --image->references)
		return;

	int fd = take_held_file(image);

	op_close(&fd);
	unpin(image);
	pthread_mutex_destroy(&image->held.lock);
	op_jit_files_destroy(image->jit.files);
	op_live_image_release(image->jit.dump);
	op_vector_deinit(&image->sections);
	free(image->draining.runtime);
	free(image->path);
	free(image->stored.problem);
	free(image);
}

static bool may_hold_another_file(void)
{
	return held_files < OP_MIN(MAX_HELD_FILES, sysconf(_SC_OPEN_MAX) / 4);
}

void op_live_image_hold_file(struct op_live_image *image, int fd)
{
	auto_close int held = may_hold_another_file() ? op_hold_file(fd) : -1;

	pthread_mutex_lock(&image->held.lock);
	if (image->held.fd < 0 && held >= 0) {
		image->held.fd = op_take_fd(&held);
		held_files++;
	}
	pthread_mutex_unlock(&image->held.lock);
}

void op_live_image_drop_file(struct op_live_image *image)
{
	pthread_mutex_lock(&image->held.lock);
	int fd = take_held_file(image);
	pthread_mutex_unlock(&image->held.lock);

	op_close(&fd);
}

/* The vDSO has no file, so it is copied from memory into one. */
static int copy_vdso(const struct op_live_image *image, const struct op_host *host,
		     const struct op_image_user *user, struct op_error *err)
{
	const void *native = strcmp(image->path, OP_VDSO_IMAGE) == 0 ? host->native_vdso : NULL;
	size_t size = (size_t)OP_MIN(user->end - user->start, OP_MIB);
	auto_free char *bytes = op_alloc(size, 1);
	auto_close int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0 ||
	    (!native && host->read_memory(host, user->tid, user->start, bytes, size) < 0) ||
	    op_write_all(fd, native ?: bytes, size) < 0)
		return op_fail_os(err, errno, "it could not be read");
	return op_take_fd(&fd);
}

static int find_file(const struct op_live_image *image, const struct op_host *host,
		     const struct op_image_user *user, struct op_error *err)
{
	if (image->kind == OP_IMAGE_VDSO)
		return copy_vdso(image, host, user, err);
	return host->open_mapped_file(host, &image->seen, user, err);
}

void op_live_image_open_early(struct op_live_image *image, const struct op_host *host,
			      const struct op_image_user *user)
{
	struct op_error ignored;

	if (image->jit.files) {
		op_jit_files_prepare(image->jit.files, host, user);
		return;
	}
	if (image->keep_state != OP_KEEP_WANTED || !may_hold_another_file())
		return;

	auto_close int fd = find_file(image, host, user, &ignored);

	if (fd >= 0)
		op_live_image_hold_file(image, fd);

	/* It may have been kept meanwhile. A held file would keep its file system busy. */
	if (image->keep_state == OP_KEEP_DONE)
		op_live_image_drop_file(image);
}

int op_live_image_open(struct op_live_image *image, const struct op_host *host,
		       const struct op_image_user *user, struct op_error *err)
{
	pthread_mutex_lock(&image->held.lock);
	auto_close int held = image->held.fd < 0 ? -1 : fcntl(image->held.fd, F_DUPFD_CLOEXEC, 0);
	pthread_mutex_unlock(&image->held.lock);

	auto_close int fd = held < 0 ? -1 : op_reopen_regular(held, NULL);

	if (fd >= 0 && op_seen_file_is_unchanged(&image->seen, fd))
		return op_take_fd(&fd);
	return find_file(image, host, user, err);
}
