/* The identity of an image, taken from its file. Failures are -1 and errno. */
#ifndef LIBOP_IMAGE_ELF_FILE_ID_H
#define LIBOP_IMAGE_ELF_FILE_ID_H

#include "libop/image/image.h"

/* The build-id of an ELF file, else a hash of its content. */
int op_image_id_of_file(int fd, struct op_image_id *id);

/* Hashes the content. This also identifies a file whose build-id a different file already has. */
int op_image_id_of_content(int fd, struct op_image_id *id);

/* Computes an id that is comparable with model: a content hash if model is one. */
int op_image_id_like(int fd, const struct op_image_id *model, struct op_image_id *id);

#endif
