/* Gives each mapping its live image, and has new files opened on the opener thread. */
#ifndef DAEMON_MACHINE_IMAGES_IMAGE_TABLE_H
#define DAEMON_MACHINE_IMAGES_IMAGE_TABLE_H

#include "daemon/machine/images/live_image.h"

struct op_image_table;

struct op_image_table *op_image_table_create(const struct op_host *host, struct op_error *err);
void op_image_table_destroy(struct op_image_table *table);

/* Returns a new reference, or NULL for anonymous memory. time is on the records' clock. */
struct op_live_image *op_image_table_get(struct op_image_table *table,
					 const struct op_mapping_record *mapping,
					 const struct op_image_user *user, uint64_t time);

/* Has op_live_image_open_early run on the opener thread, for an image that the caller has made. */
void op_image_table_open_early(struct op_image_table *table, struct op_live_image *image,
			       const struct op_image_user *user);

/* Between these two, mappings of one inode share an image even without a build-id. */
void op_image_table_begin_scan(struct op_image_table *table);
void op_image_table_end_scan(struct op_image_table *table);

/* Releases images that nothing maps, since an open file keeps its file system busy. */
void op_image_table_sweep(struct op_image_table *table, uint64_t now);

#endif
