/* The image store, DIR/images, keeps by image id the symbols and files that reports will need. */
#ifndef LIBOP_STORE_IMAGE_STORE_H
#define LIBOP_STORE_IMAGE_STORE_H

#include "libop/image/symtab.h"
#include "libutil/draft_batch.h"

/* A file in the store is named by its image's id and one of these suffixes. */
#define OP_KEPT_SYMBOLS ".symbols"
#define OP_KEPT_BINARY ".elf"
#define OP_KEPT_DEBUG_FILE ".debug"
#define OP_KEPT_JIT ".jit"

enum { OP_LARGEST_KEPT_FILE = 256 * 1024 * 1024 };

/* The caller frees the name. */
char *op_image_store_name(const struct op_image_id *id, const char *suffix);

/* Returns a descriptor, or -1 with errno set. */
int op_image_store_open(int images_fd, const struct op_image_id *id, const char *suffix);

bool op_image_store_has(int images_fd, const struct op_image_id *id, const char *suffix);

/* With a batch, the file appears when that is committed. */
int op_image_store_keep_symbols(int images_fd, const struct op_image_id *id,
				const struct op_symtab *symtab,
				const struct op_ownership *ownership, struct op_draft_batch *batch,
				struct op_error *err);

/* These count the disk space that this process adds, so that --max-size need not list files. */
void op_image_store_count_space(uint64_t space);
uint64_t op_image_store_space_added(void);

/* Pass this as offset_count to load every symbol. */
#define OP_ALL_SYMBOLS SIZE_MAX

/*
 * Loads the source, the segments, and the symbols around the given offsets. Reading only those is
 * what keeps reports fast. It fails as NOT_FOUND if nothing was kept.
 */
int op_image_store_load_symbols(int images_fd, const struct op_image_id *id,
				const uint64_t *offsets, size_t offset_count,
				struct op_symtab *symtab, struct op_error *err);

#endif
