/*
 * An image while it is being sampled. It exists from the moment it is mapped, when little is known
 * about it, so that samples need not wait for its file to be opened and read.
 *
 * This is the only object that all of the collector's threads share. Its fields are grouped by who
 * may touch them.
 */
#ifndef DAEMON_MACHINE_IMAGES_LIVE_IMAGE_H
#define DAEMON_MACHINE_IMAGES_LIVE_IMAGE_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "daemon/machine/images/jit_files.h"
#include "libutil/string_pool.h"

/* To keep an image is to identify it and to save its symbols in the image store. */
enum op_keep_state {
	OP_KEEP_WANTED, /* the next window with a sample in it will request it */
	OP_KEEP_QUEUED,
	OP_KEEP_DONE, /* or not possible */
};

/* The progress of finding out whether the image is the runtime of a script language. */
enum op_probe_state { OP_PROBE_UNDECIDED, OP_PROBE_NOT_WANTED, OP_PROBE_RUNNING, OP_PROBE_DONE };

/* The draining thread, and the threads that walk stacks for it on a large machine. */
enum { OP_MOST_WALKERS = 5 };

struct op_unwind_slot;

struct op_live_image {
	/* These never change once another thread can see the image. */
	enum op_image_kind kind;
	const struct op_image_traits *traits;
	char *path;
	struct op_seen_file seen; /* for a module, only the time and the generation are set */
	struct op_module_sections sections; /* of a module */

	/* For any thread. */
	atomic_uint references;
	_Atomic enum op_keep_state keep_state;

	/* For any thread, under the lock: the file (O_PATH), from its mapping until it is kept. */
	struct {
		pthread_mutex_t lock;
		int fd;
	} held;

	/* For JIT code. The draining thread sets these, and other threads read them. */
	struct {
		struct op_jit_files *files; /* NULL for other images; has a lock of its own */
		_Atomic(struct op_live_image *) dump; /* the jitdump that its process has mapped */
		struct op_image_user dump_user; /* set before the dump */
		_Atomic(const char *) advice; /* on how to get names for it */
		atomic_bool has_ended; /* its process has exited */
	} jit;

	/*
	 * Each walker uses only its own element, which is NULL until a stack goes through the
	 * image.
	 */
	struct op_unwind_slot *unwind_tables[OP_MOST_WALKERS];

	/* For the draining thread alone. */
	struct {
		uint64_t window_serial; /* the last window that it had a sample in */
		uint32_t window_image; /* its id in that window */
		signed char passes_filter; /* 0 until it is asked, then 1 or -1 */
		enum op_probe_state probe_state;
		struct op_runtime *runtime; /* or NULL; the image owns it */
	} draining;

	/* For the recorder thread alone, once the image's maker has set them. */
	struct {
		struct op_image_id id;
		char *problem; /* why it has no symbols, or NULL */
	} stored;

	LIST_ENTRY(op_live_image) pin; /* under the lock of the list of pinned images */
};

/* Where images go to be kept. daemon/store/recorder.c implements it, on a thread of its own. */
struct op_image_sink {
	void (*keep)(void *context, struct op_live_image *image, const struct op_image_user *user);
	void *context;
};

/* These three return an image with one reference, which is the caller's. */
struct op_live_image *op_live_image_of_file(const struct op_seen_file *file);
struct op_live_image *op_live_image_of_jit_code(int32_t pid);
struct op_live_image *op_live_image_named(enum op_image_kind kind, const char *name);

/* These add and drop a reference. Both accept NULL. */
struct op_live_image *op_live_image_hold(struct op_live_image *image);
void op_live_image_release(struct op_live_image *image);

/* An image is kept only once, so its files in the image store must not expire while it lives. */
void op_live_image_pin(struct op_live_image *image);
void op_live_images_list_pinned(struct op_string_pool *ids);

/* Holding the file lets it be read after it is deleted. Only so many are held at a time. */
void op_live_image_hold_file(struct op_live_image *image, int fd);
void op_live_image_drop_file(struct op_live_image *image);

/* The next two can block for ever, so call them in an errand. */

/* Finds the image's files and holds on to them, in case it gets a sample. */
void op_live_image_open_early(struct op_live_image *image, const struct op_host *host,
			      const struct op_image_user *user);

/* The image's file, for the caller to close. */
int op_live_image_open(struct op_live_image *image, const struct op_host *host,
		       const struct op_image_user *user, struct op_error *err);

#endif
