#include "pp/archive/kinds.h"

static const struct op_archive_kind kinds[OP_IMAGE_KINDS] = {
	[OP_IMAGE_FILE] = { .expects_binary = true, .code_goes_to_own_path = true },
	[OP_IMAGE_KERNEL] = { .code_goes_by_build_id = true, .is_stored_as_offsets = true },
	[OP_IMAGE_ANONYMOUS] = { .has_only_jit_map = true },
	[OP_IMAGE_MODULE] = { .expects_binary = true,
			      .debug_file_goes_to_store = true,
			      .is_recorded_by_name = true },
};

const struct op_archive_kind *op_archive_kind_of(const struct op_image *image)
{
	return &kinds[image->kind < OP_IMAGE_KINDS ? image->kind : OP_IMAGE_UNKNOWN];
}
