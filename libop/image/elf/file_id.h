/* The identity of an image, taken from its file. Failures are -1 and errno. */
#ifndef LIBOP_IMAGE_ELF_FILE_ID_H
#define LIBOP_IMAGE_ELF_FILE_ID_H

#include "libop/image/image.h"

/* The build-id of an ELF file, else a hash of its content. */
int op_image_id_of_file(int fd, struct op_image_id *id);

/* The hash. It also stands for a file whose build-id another, different file had first. */
int op_image_id_of_content(int fd, struct op_image_id *id);

/* The id to compare with model: a hash if that is one. */
int op_image_id_like(int fd, const struct op_image_id *model, struct op_image_id *id);

#endif
