/* Reads an ELF file by virtual address, as it would be in memory if it were loaded as linked. */
#ifndef LIBOP_IMAGE_ELF_ELF_MEMORY_H
#define LIBOP_IMAGE_ELF_ELF_MEMORY_H

#include <endian.h>

#include "libop/image/elf/elf_file.h"
#include "libutil/buffer.h"

struct op_elf_span {
	uint64_t address;
	uint64_t size;
};

/* It borrows elf and fd, and owns nothing. */
struct op_elf_memory {
	Elf *elf;
	int fd;
	uint64_t file_size;
	GElf_Half machine;
	size_t word_size;
	bool is_big_endian;
};

bool op_elf_memory_init(struct op_elf_memory *memory, Elf *elf, int fd);

/* Replaces bytes with the content of span. False unless the file has it all in one segment. */
bool op_elf_memory_read(const struct op_elf_memory *memory, struct op_elf_span span,
			struct op_buffer *bytes);

/*
 * Fills in the pointers among bytes, which were read from address. Some linkers leave those of a
 * position-independent file zero, and give their values only in its relative relocations.
 */
void op_elf_memory_relocate(const struct op_elf_memory *memory, uint64_t address,
			    struct op_buffer *bytes);

/* Decodes a number of 4 or 8 bytes in the file's byte order. */
static inline uint64_t op_elf_memory_number(const struct op_elf_memory *memory,
					    const uint8_t *bytes, size_t size)
{
	uint32_t narrow;
	uint64_t wide;

	if (size == sizeof(narrow)) {
		memcpy(&narrow, bytes, sizeof(narrow));
		return memory->is_big_endian ? be32toh(narrow) : le32toh(narrow);
	}
	memcpy(&wide, bytes, sizeof(wide));
	return memory->is_big_endian ? be64toh(wide) : le64toh(wide);
}

/* Decodes one element of an array of pointer-sized words. */
static inline uint64_t op_elf_memory_word(const struct op_elf_memory *memory, const uint8_t *words,
					  size_t index)
{
	return op_elf_memory_number(memory, words + index * memory->word_size, memory->word_size);
}

#endif
