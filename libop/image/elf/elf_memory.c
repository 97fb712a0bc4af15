#include "libop/image/elf/elf_memory.h"

#include "libutil/file.h"
#include "libutil/units.h"

#define LARGEST_READ (256 * OP_MIB)

enum { MOST_SEGMENTS = 64, LARGEST_DYNAMIC = 64 * 1024, RELOCATIONS_PER_READ = 4096 };

/* The words of an Elf64_Rela. */
enum { RELA_PLACE, RELA_INFO, RELA_ADDEND };

bool op_elf_memory_init(struct op_elf_memory *memory, Elf *elf, int fd)
{
	GElf_Ehdr header;
	struct stat status;
	size_t segments;

	if (!gelf_getehdr(elf, &header) || fstat(fd, &status) < 0 ||
	    elf_getphdrnum(elf, &segments) < 0 || segments > MOST_SEGMENTS)
		return false;
	*memory = (struct op_elf_memory){
		.elf = elf,
		.fd = fd,
		.file_size = (uint64_t)status.st_size,
		.machine = header.e_machine,
		.word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
		.is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB,
	};
	return true;
}

static bool find_in_file(const struct op_elf_memory *memory, struct op_elf_span span,
			 uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(memory->elf, i, &segment); i++) {
		uint64_t skipped = span.address - segment.p_vaddr;

		if (segment.p_type != PT_LOAD || skipped > segment.p_filesz ||
		    span.size > segment.p_filesz - skipped)
			continue;
		*offset = segment.p_offset + skipped;
		return *offset <= memory->file_size && span.size <= memory->file_size - *offset;
	}
	return false;
}

bool op_elf_memory_read(const struct op_elf_memory *memory, struct op_elf_span span,
			struct op_buffer *bytes)
{
	uint64_t offset;

	bytes->count = 0;
	if (!span.size || span.size > LARGEST_READ || !find_in_file(memory, span, &offset))
		return false;
	op_vector_reserve(bytes, (size_t)span.size);
	if (op_read_at(memory->fd, bytes->items, (size_t)span.size, offset) < 0)
		return false;
	bytes->count = (size_t)span.size;
	return true;
}

/* Returns 0 for the other machines. i386 and ARM keep the addend in place, so they need none. */
static uint64_t relative_relocation_type(GElf_Half machine)
{
	switch (machine) {
	case EM_X86_64:
		return R_X86_64_RELATIVE;
	case EM_AARCH64:
		return R_AARCH64_RELATIVE;
	case EM_PPC64:
		return R_PPC64_RELATIVE;
	case EM_RISCV:
		return R_RISCV_RELATIVE;
	case EM_S390:
		return R_390_RELATIVE;
	default:
		return 0;
	}
}

static struct op_elf_span find_relocations(const struct op_elf_memory *memory)
{
	auto_buffer struct op_buffer dynamic = { 0 };
	struct op_elf_span table = { 0 };
	GElf_Phdr segment;

	if (!op_elf_segment_of_type(memory->elf, PT_DYNAMIC, &segment))
		return table;

	struct op_elf_span span = { segment.p_vaddr, OP_MIN(segment.p_filesz, LARGEST_DYNAMIC) };

	op_elf_memory_read(memory, span, &dynamic);
	for (size_t i = 0; i + 1 < dynamic.count / memory->word_size; i += 2) {
		uint64_t tag = op_elf_memory_word(memory, dynamic.items, i);
		uint64_t value = op_elf_memory_word(memory, dynamic.items, i + 1);

		if (tag == DT_NULL)
			break;
		if (tag == DT_RELA)
			table.address = value;
		if (tag == DT_RELASZ)
			table.size = OP_MIN(value, LARGEST_READ);
	}
	return table;
}

void op_elf_memory_relocate(const struct op_elf_memory *memory, uint64_t address,
			    struct op_buffer *bytes)
{
	const size_t word = sizeof(Elf64_Addr);
	uint64_t relative = relative_relocation_type(memory->machine);
	auto_buffer struct op_buffer chunk = { 0 };

	if (!relative || memory->word_size != word || bytes->count < word)
		return;

	struct op_elf_span table = find_relocations(memory);

	for (uint64_t done = 0; done < table.size; done += chunk.count) {
		struct op_elf_span next = {
			table.address + done,
			OP_MIN(table.size - done, RELOCATIONS_PER_READ * sizeof(Elf64_Rela)),
		};

		if (!op_elf_memory_read(memory, next, &chunk))
			return;
		for (size_t i = 0; i < chunk.count / sizeof(Elf64_Rela); i++) {
			const uint8_t *entry = chunk.items + i * sizeof(Elf64_Rela);
			uint64_t place = op_elf_memory_word(memory, entry, RELA_PLACE) - address;

			if (place <= bytes->count - word &&
			    op_elf_memory_word(memory, entry, RELA_INFO) == relative)
				memcpy(bytes->items + place, entry + RELA_ADDEND * word, word);
		}
	}
}
