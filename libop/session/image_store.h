/* DIR/images: what reports need to name samples, kept by image id while recording. */
#ifndef LIBOP_SESSION_IMAGE_STORE_H
#define LIBOP_SESSION_IMAGE_STORE_H

#include "libop/image/symtab.h"
#include "libutil/private_file.h"

int op_image_store_keep_symbols(int images_fd, const struct op_image_id *id,
				const struct op_symtab *symtab,
				const struct op_ownership *ownership, struct op_error *err);

/*
 * Loads the source, the segments, and the symbols around the given offsets. Reading only those is
 * what keeps reports fast. The error's code is ENOENT if nothing was kept.
 */
int op_image_store_load_symbols(int images_fd, const struct op_image_id *id,
				const uint64_t *offsets, size_t offset_count,
				struct op_symtab *symtab, struct op_error *err);

#endif
