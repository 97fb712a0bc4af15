/*
 * An image while it is being sampled. It exists from the moment it is mapped, when little is known
 * about it, so that samples need not wait for its file to be opened and read.
 */
#ifndef DAEMON_MACHINE_IMAGES_LIVE_IMAGE_H
#define DAEMON_MACHINE_IMAGES_LIVE_IMAGE_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "daemon/source/record.h"
#include "libop/image/symtab.h"
#include "libutil/string_pool.h"

enum op_keep_state {
	OP_KEEP_WANTED, /* once it has a sample */
	OP_KEEP_QUEUED,
	OP_KEEP_DONE, /* or never possible */
};

/* A process that maps the image. Through it we reach files that no path of ours leads to. */
struct op_image_user {
	int32_t pid;
	int32_t tid;
	int32_t parent;
	uint64_t start;
	uint64_t end;
};

enum op_table_state { OP_TABLE_ABSENT, OP_TABLE_REQUESTED, OP_TABLE_READ };

struct op_jit_files;
struct op_unwind_table;

struct op_live_image {
	atomic_uint references;
	_Atomic enum op_keep_state keep_state;

	/* These never change. */
	enum op_image_kind kind;
	char *path;
	struct op_mapping_record seen_as; /* its path is the one above */
	uint64_t seen_at; /* since the epoch */
	OP_VECTOR(struct op_code_segment) sections; /* of a module: where each is loaded */

	/* For anonymous code. */
	struct op_jit_files *jit;
	_Atomic(const char *) advice; /* on how to get names for it */
	atomic_bool has_ended; /* its process */

	/* For the thread that drains the rings. */
	uint64_t window_serial;
	uint32_t window_image;
	signed char passes_filter; /* 0 until asked, then 1 or -1 */

	/* For the same thread, once it has been read. It stays NULL if that failed. */
	struct op_unwind_table *unwind_table;
	_Atomic enum op_table_state table_state;
	uint64_t table_used_at;

	/* Holds on to the file (O_PATH) from its first mapping until it is kept. Under the lock. */
	pthread_mutex_t lock;
	int fd;

	/* For the thread that writes the session. */
	struct op_image_id id;
	char *problem;
	LIST_ENTRY(op_live_image) pin;
};

struct op_live_image *op_live_image_of_file(const struct op_mapping_record *mapping,
					    uint64_t seen_at);

/* One that has no file to keep. */
struct op_live_image *op_live_image_named(enum op_image_kind kind, const char *name);

struct op_live_image *op_live_image_hold(struct op_live_image *image);
void op_live_image_release(struct op_live_image *image);

/* For as long as it lives, what the image store has of it must stay: it is kept only once. */
void op_live_image_pin(struct op_live_image *image);
void op_live_images_list_pinned(struct op_string_pool *ids);

/* Holds on to the open file, unless too many are held already; and lets go of it. */
void op_live_image_hold_file(struct op_live_image *image, int fd);
void op_live_image_drop_file(struct op_live_image *image);

/* The next two can block for ever, so they belong in an errand. */

/* Finds the file and holds on to it, ahead of need. */
void op_live_image_open_early(struct op_live_image *image, const char *root,
			      const struct op_image_user *user);

/* The image's file, for the caller to close. */
int op_live_image_open(struct op_live_image *image, const char *root,
		       const struct op_image_user *user, struct op_error *err);

#endif
