/*
 * ELF files through libelf. They are read, not mapped, so a file that shrinks meanwhile gives an
 * error and no SIGBUS.
 */
#ifndef LIBOP_IMAGE_ELF_ELF_FILE_H
#define LIBOP_IMAGE_ELF_ELF_FILE_H

#include <gelf.h>

#include "libop/image/image.h"
#include "libutil/memory.h"

/* Borrows fd. NULL if it is not an ELF file. */
Elf *op_elf_open(int fd, struct op_error *err);

static inline void op_elf_guard(Elf **elf)
{
	elf_end(*elf);
}
#define auto_elf op_auto(op_elf_guard)

/* These give an id of kind OP_ID_NONE if there is no build-id. */
struct op_image_id op_elf_build_id(Elf *elf);
struct op_image_id op_elf_build_id_of_fd(int fd);

/* Finds the build-id in raw ELF notes in the host's byte order, such as /sys/kernel/notes. */
struct op_image_id op_build_id_in_notes(const void *notes, size_t size);

/* Returns the section's name and fills in header. On failure it returns "", and may zero header. */
const char *op_elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header);

bool op_elf_is_module(Elf *elf);
bool op_elf_has_dwarf(Elf *elf);

/* False for a debug file, whose code sections are empty. */
bool op_elf_has_code(Elf *elf);

/* Returns false if the file is truncated, so that its section headers are missing. */
bool op_elf_is_whole(Elf *elf);

bool op_elf_segment_of_type(Elf *elf, GElf_Word type, GElf_Phdr *header);

/* The first such section, or NULL. */
Elf_Scn *op_elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *op_elf_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header);

/* Returns a section's content, or NULL if it is damaged or implausibly large. */
Elf_Data *op_elf_section_data(Elf_Scn *section);

#endif
