#include "daemon/machine/images/live_image.h"

#include <fcntl.h>

#include "daemon/host/live/locate.h"
#include "daemon/machine/images/jit_files.h"
#include "libutil/file.h"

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
		op_string_pool_add(ids, op_image_id_show(&image->id).text);
	pthread_mutex_unlock(&pin_lock);
}

struct op_live_image *op_live_image_named(enum op_image_kind kind, const char *name)
{
	struct op_live_image *image = op_new(struct op_live_image);

	image->references = 1;
	image->keep_state = OP_KEEP_DONE;
	image->kind = kind;
	image->path = op_strdup(name);
	image->fd = -1;
	pthread_mutex_init(&image->lock, NULL);
	return image;
}

struct op_live_image *op_live_image_of_file(const struct op_mapping_record *mapping,
					    uint64_t seen_at)
{
	struct op_live_image *image = op_live_image_named(OP_IMAGE_FILE, mapping->path);

	image->keep_state = OP_KEEP_WANTED;
	image->seen_as = *mapping;
	image->seen_as.path = image->path;
	image->seen_at = seen_at;
	image->id = mapping->build_id;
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
	if (image->fd >= 0)
		held_files--;
	return op_take_fd(&image->fd);
}

void op_live_image_release(struct op_live_image *image)
{
	if (!image || --image->references)
		return;

	int fd = take_held_file(image);

	op_close(&fd);
	unpin(image);
	pthread_mutex_destroy(&image->lock);
	op_jit_files_destroy(image->jit);
	op_vector_deinit(&image->sections);
	free(image->path);
	free(image->problem);
	free(image);
}

static bool may_hold_another_file(void)
{
	return held_files < OP_MIN(MAX_HELD_FILES, sysconf(_SC_OPEN_MAX) / 4);
}

void op_live_image_hold_file(struct op_live_image *image, int fd)
{
	auto_close int held = may_hold_another_file() ? op_hold_file(fd) : -1;

	pthread_mutex_lock(&image->lock);
	if (image->fd < 0 && held >= 0) {
		image->fd = op_take_fd(&held);
		held_files++;
	}
	pthread_mutex_unlock(&image->lock);
}

void op_live_image_drop_file(struct op_live_image *image)
{
	pthread_mutex_lock(&image->lock);
	int fd = take_held_file(image);
	pthread_mutex_unlock(&image->lock);

	op_close(&fd);
}

void op_live_image_open_early(struct op_live_image *image, const char *root,
			      const struct op_image_user *user)
{
	struct op_error ignored;

	if (image->jit) {
		op_jit_image_prepare(image, root, user);
		return;
	}
	if (image->keep_state != OP_KEEP_WANTED || !may_hold_another_file())
		return;

	auto_close int fd = op_locate_image(image, root, user, &ignored);

	if (fd >= 0)
		op_live_image_hold_file(image, fd);

	/* It may have been kept meanwhile. A held file would keep its file system busy. */
	if (image->keep_state == OP_KEEP_DONE)
		op_live_image_drop_file(image);
}

int op_live_image_open(struct op_live_image *image, const char *root,
		       const struct op_image_user *user, struct op_error *err)
{
	pthread_mutex_lock(&image->lock);
	auto_close int held = image->fd < 0 ? -1 : fcntl(image->fd, F_DUPFD_CLOEXEC, 0);
	pthread_mutex_unlock(&image->lock);

	auto_close int fd = held < 0 ? -1 : op_reopen_regular(held, NULL);

	if (fd >= 0 && op_file_is_unchanged(image, fd))
		return op_take_fd(&fd);
	return op_locate_image(image, root, user, err);
}
