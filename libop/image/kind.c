#include "libop/image/kind.h"

static const struct op_image_traits traits[OP_IMAGE_KINDS] = {
	[OP_IMAGE_UNKNOWN] = { .offsets = OP_OFFSET_IS_ADDRESS },
	[OP_IMAGE_FILE] = { .offsets = OP_OFFSET_IN_FILE, .is_mapped_elf = true },
	[OP_IMAGE_KERNEL] = { .offsets = OP_OFFSET_FROM_START, .is_kernel_code = true },
	[OP_IMAGE_ANONYMOUS] = { .offsets = OP_OFFSET_IS_ADDRESS,
				 .is_per_process = true,
				 .changes_over_time = true },
	[OP_IMAGE_VDSO] = { .offsets = OP_OFFSET_FROM_START, .is_mapped_elf = true },
	[OP_IMAGE_OTHER_KERNEL_CODE] = { .offsets = OP_OFFSET_IS_ADDRESS, .is_kernel_code = true },
	[OP_IMAGE_MODULE] = { .offsets = OP_OFFSET_IN_SECTION, .is_kernel_code = true },
	[OP_IMAGE_KERNEL_FUNCTION] = { .offsets = OP_OFFSET_FROM_START, .is_kernel_code = true },
	[OP_IMAGE_SCRIPT] = { .offsets = OP_OFFSET_IS_SCRIPT_FRAME },
	[OP_IMAGE_LABEL] = { .offsets = OP_OFFSET_FROM_START },
};

const struct op_image_traits *op_image_traits(enum op_image_kind kind)
{
	return &traits[kind < OP_IMAGE_KINDS ? kind : OP_IMAGE_UNKNOWN];
}
