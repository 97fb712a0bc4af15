/*
 * Opens a file's DWARF with libdw. That may mean decompressing it, relocating it if it is a kernel
 * module, and attaching the supplementary file that dwz moved part of it to.
 */
#ifndef LIBOP_IMAGE_DWARF_DWARF_FILE_H
#define LIBOP_IMAGE_DWARF_DWARF_FILE_H

#include <elfutils/libdwfl.h>

#include "libop/image/elf/elf_file.h"
#include "libutil/vector.h"

struct op_dwarf_module_section {
	uint64_t start; /* from op_module_section_start */
	uint64_t address; /* the address that libdwfl assigned to the section */
};

/* A file in a form that libdw can read. */
struct op_readable_elf {
	Elf *elf;
	int copy_fd; /* a decompressed copy that elf stands for, or -1 if it needed none */
};

struct op_dwarf_file {
	struct op_readable_elf main;
	Dwarf *dwarf; /* NULL if libdw cannot read it */
	int shared_fd; /* the supplementary file made by dwz, or -1 */
	struct op_readable_elf shared_file;
	Dwarf *shared;
	Dwfl *module; /* only for a kernel module, whose DWARF needs relocating */
	OP_VECTOR(struct op_dwarf_module_section) sections;
};

/* Borrows fd. Call op_dwarf_file_deinit even after a failure. */
int op_dwarf_file_init(struct op_dwarf_file *file, int fd, bool with_lines, struct op_error *err);
void op_dwarf_file_deinit(struct op_dwarf_file *file);

/* Attaches the dwz file, if one is needed. If it is missing, returns a message to be freed. */
char *op_dwarf_file_attach_shared(struct op_dwarf_file *file, int fd, bool with_lines);

/*
 * Converts an address in a kernel module, which is a section and an offset, to the address that its
 * DWARF uses. Fails if there is no such section. Addresses in other files stay as they are.
 */
bool op_dwarf_file_translate(const struct op_dwarf_file *file, uint64_t *address);

#endif
