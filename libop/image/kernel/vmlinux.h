/* The kernel's own ELF file. */
#ifndef LIBOP_IMAGE_KERNEL_VMLINUX_H
#define LIBOP_IMAGE_KERNEL_VMLINUX_H

#include "libop/image/image.h"
#include "libutil/text.h"

/* Opens path if it is the vmlinux of this kernel; the error says what it is instead. */
int op_vmlinux_open(const char *path, const struct op_image_id *kernel, struct op_error *err);

/* Adds the places under root where distributions and kernel builds put it. */
void op_vmlinux_candidates(const char *root, const char *release, struct op_words *paths);

#endif
