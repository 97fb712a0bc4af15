/* What an archive holds of each kind of image, and where. */
#ifndef PP_ARCHIVE_KINDS_H
#define PP_ARCHIVE_KINDS_H

#include "libop/image/image.h"

/* By default, code goes into the image store, and a debug file goes under its build-id. */
struct op_archive_kind {
	/* It has no binary. Its names are in a JIT map, and not in a symbol table. */
	bool has_only_jit_map;

	/* Its binary should exist, so the user is warned if it cannot be found. */
	bool expects_binary;

	bool code_goes_to_own_path;
	bool code_goes_by_build_id;
	bool debug_file_goes_to_store;

	/* OProfile records only its name, so its copy takes the path at which it was found. */
	bool is_recorded_by_name;

	/* The image store holds its symbols as offsets, and cannot take link addresses. */
	bool is_stored_as_offsets;
};

const struct op_archive_kind *op_archive_kind_of(const struct op_image *image);

#endif
