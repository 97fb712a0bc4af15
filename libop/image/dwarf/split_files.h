/* Finds the split units that libdw does not: those in packages, and in .dwo files with zstd. */
#ifndef LIBOP_IMAGE_DWARF_SPLIT_FILES_H
#define LIBOP_IMAGE_DWARF_SPLIT_FILES_H

#include "libop/image/dwarf/split_ranges.h"

struct op_split_file {
	char *path;
	bool is_tried;
	struct op_package *package; /* NULL if it is missing or unusable */
};

/* All zeros is empty. Files are opened when a unit is first looked for in them. */
struct op_split_files {
	OP_VECTOR(struct op_split_file) packages;
	OP_VECTOR(struct op_split_file) single_units;
	char *directory; /* that of the file with the skeletons, or NULL */
	char *problem; /* what is wrong with the first unusable file, or NULL */
};

/* Returns NAME.dwp for NAME and for NAME.debug. The caller frees it. */
char *op_dwarf_package_beside(const char *path);

/* fd is the file with the skeletons. This adds the package beside it. */
void op_split_files_init(struct op_split_files *files, int fd);
void op_split_files_deinit(struct op_split_files *files);

/* Adds a place where a package may be. */
void op_split_files_add(struct op_split_files *files, const char *path);

/* Returns the path of the first package that has the skeleton's unit, or NULL. */
const char *op_split_files_package_of(struct op_split_files *files, Dwarf_Die *skeleton);

/* The unit is valid as long as files is. The error says which file is missing or unusable. */
int op_split_files_find(struct op_split_files *files, Dwarf_Die *skeleton,
			struct op_split_unit *unit, struct op_error *err);

#endif
