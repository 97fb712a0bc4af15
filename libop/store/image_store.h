/* DIR/images: what reports need to name samples, kept by image id while recording. */
#ifndef LIBOP_STORE_IMAGE_STORE_H
#define LIBOP_STORE_IMAGE_STORE_H

#include "libop/image/symtab.h"
#include "libutil/private_file.h"

/* What the store may hold of an image, as suffixes to its id. */
#define OP_KEPT_SYMBOLS ".symbols"
#define OP_KEPT_BINARY ".elf"
#define OP_KEPT_DEBUG_FILE ".debug"
#define OP_KEPT_JIT ".jit"

enum { OP_LARGEST_KEPT_FILE = 256 * 1024 * 1024 };

/* The caller frees it. */
char *op_image_store_name(const struct op_image_id *id, const char *suffix);

/* Fails with -1 and errno. */
int op_image_store_open(int images_fd, const struct op_image_id *id, const char *suffix);

bool op_image_store_has(int images_fd, const struct op_image_id *id, const char *suffix);

int op_image_store_keep_symbols(int images_fd, const struct op_image_id *id,
				const struct op_symtab *symtab,
				const struct op_ownership *ownership, struct op_error *err);

/* The disk space that this process has added to any store, so that a bound needs no listing. */
void op_image_store_count_space(uint64_t space);
uint64_t op_image_store_space_added(void);

/* In place of a count of offsets. */
#define OP_ALL_SYMBOLS SIZE_MAX

/*
 * Loads the source, the segments, and the symbols around the given offsets. Reading only those is
 * what keeps reports fast. It fails as NOT_FOUND if nothing was kept.
 */
int op_image_store_load_symbols(int images_fd, const struct op_image_id *id,
				const uint64_t *offsets, size_t offset_count,
				struct op_symtab *symtab, struct op_error *err);

#endif
