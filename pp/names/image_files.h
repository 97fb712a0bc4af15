/* The files behind an image of a profile: its code, its DWARF and all of its symbols. */
#ifndef PP_NAMES_IMAGE_FILES_H
#define PP_NAMES_IMAGE_FILES_H

#include "pp/names/naming.h"

struct op_image_files {
	struct op_found_file code; /* an ELF file that holds the instructions */
	struct op_found_file dwarf; /* may be the same file */
	struct op_symtab symtab;
	uint64_t symtab_shift; /* from the symtab's addresses to those of the files */
	uint64_t profile_shift; /* from the profile's addresses to those of the files */
};

/*
 * Searches the same places as the naming of samples does. A file that is not found has a NULL path,
 * as is always so for JIT code. The finder needs only its query set, and may serve many calls.
 */
void op_image_files_open(struct op_image_files *files, const struct op_profile *profile,
			 struct op_finder *finder, uint32_t image);
void op_image_files_deinit(struct op_image_files *files);
#define auto_image_files op_auto(op_image_files_deinit)

/* Opens the lines that the files give, or returns NULL. It borrows the files. */
struct op_source_map *op_image_files_source_map(const struct op_image_files *files);

/*
 * Replaces bytes with the code from one of the profile's addresses on, up to size bytes or the end
 * of its section. Returns the section's name, which the caller frees, or NULL if there is no code.
 */
char *op_image_files_read(const struct op_image_files *files, uint64_t address, uint64_t size,
			  struct op_buffer *bytes);

#endif
