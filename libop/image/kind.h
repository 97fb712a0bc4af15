/*
 * The kinds of image, and what holds for all images of a kind. Code that treats kinds differently
 * asks for a trait, or has a table with a row for each kind.
 */
#ifndef LIBOP_IMAGE_KIND_H
#define LIBOP_IMAGE_KIND_H

#include <stdbool.h>

/* These numbers are stored in sessions. */
enum op_image_kind {
	OP_IMAGE_UNKNOWN = 0,
	OP_IMAGE_FILE = 1,
	OP_IMAGE_KERNEL = 2,
	OP_IMAGE_ANONYMOUS = 3, /* the JIT code of one process */
	OP_IMAGE_VDSO = 4,
	OP_IMAGE_OTHER_KERNEL_CODE = 5,
	OP_IMAGE_MODULE = 6,
	OP_IMAGE_KERNEL_FUNCTION = 7, /* one BPF program or trampoline; the path is its name */
	OP_IMAGE_SCRIPT = 8, /* the frames of interpreted code; the path is only a label */
	OP_IMAGE_LABEL = 9, /* no code, but a frame such as "[runnable]", named by its path */
	OP_IMAGE_KINDS,
};

/* What the offset of a sample or a frame counts from. */
enum op_offset_meaning {
	OP_OFFSET_IS_ADDRESS,
	OP_OFFSET_IN_FILE,
	OP_OFFSET_FROM_START, /* of the image in memory; for the kernel, from _stext */
	OP_OFFSET_IN_SECTION, /* see libop/image/elf/module.h */
	OP_OFFSET_IS_SCRIPT_FRAME, /* the id of an attribute set in the window or segment */
};

struct op_image_traits {
	enum op_offset_meaning offsets;
	bool is_kernel_code;

	/* It is an ELF file mapped into user space, so it may have call frame information. */
	bool is_mapped_elf;

	/* It belongs to one process, so neither its id nor its label recurs in another run. */
	bool is_per_process;

	/* Its addresses are reused, so a sample's time is needed to name it. */
	bool changes_over_time;
};

/* A kind that this version does not know has the traits of OP_IMAGE_UNKNOWN. */
const struct op_image_traits *op_image_traits(enum op_image_kind kind);

static inline bool op_image_is_kernel_code(enum op_image_kind kind)
{
	return op_image_traits(kind)->is_kernel_code;
}

#endif
