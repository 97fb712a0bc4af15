/* Compressed ELF sections. libelf reads zstd only from 0.189 on, and only if it was built so. */
#ifndef LIBOP_IMAGE_ELF_COMPRESSED_H
#define LIBOP_IMAGE_ELF_COMPRESSED_H

#include "libop/image/elf/elf_file.h"
#include "libutil/buffer.h"

/* Appends a section's content, which is decompressed if need be. */
int op_elf_append_section(Elf *elf, Elf_Scn *section, struct op_buffer *content,
			  struct op_error *err);

/* Whether any section needs op_elf_decompress. Always false if we were built without zstd. */
bool op_elf_needs_decompressing(Elf *elf);

/*
 * Returns a descriptor of a file in memory that is like a separate debug file for elf: it has the
 * same sections, with none compressed, and with no content in those that are loaded at run time.
 */
int op_elf_decompress(Elf *elf, struct op_error *err);

bool op_elf_section_is_zstd(Elf_Scn *section);

#endif
