#include "libop/image/elf/plt.h"

#include "libutil/bits.h"
#include "libutil/cursor.h"
#include "libutil/table.h"
#include "libutil/text.h"

/* musl's <elf.h> lacks this one. */
#ifndef R_AARCH64_IRELATIVE
#define R_AARCH64_IRELATIVE 1032
#endif

enum { LONGEST_STUB = 24, MAX_NAME_LENGTH = 4096 };

struct slot {
	uint64_t key; /* the address of the GOT slot */
	const char *name; /* NULL for an IFUNC, which has a resolver instead */
	uint64_t resolver;
};

struct stub_reader {
	Elf *elf;
	GElf_Half machine;
	uint64_t got; /* the GOT's address, which 32-bit x86 code keeps in %ebx */
	OP_TABLE(struct slot) slots;
};

/* Returns the address of the GOT slot that the PLT stub at code jumps through, or 0. */
typedef uint64_t stub_decoder(const struct stub_reader *reader, struct op_cursor code,
			      uint64_t address);

static uint32_t next_word(struct op_cursor *code)
{
	return (uint32_t)op_cursor_fixed(code, 4);
}

/* Finds the "jmp *slot", which may follow endbr, a bnd prefix, or mold's "mov $index". */
static uint64_t decode_x86(const struct stub_reader *reader, struct op_cursor code,
			   uint64_t address)
{
	for (size_t at = 0; at + 6 <= code.left; at++) {
		struct op_cursor operand = op_cursor_over(code.at + at + 2, 4);
		uint64_t slot = op_sign_extend(next_word(&operand), 32);

		if (code.at[at] != 0xff || (code.at[at + 1] != 0x25 && code.at[at + 1] != 0xa3))
			continue;
		if (reader->machine == EM_X86_64)
			slot += address + at + 6;
		else
			slot = (uint32_t)(slot + (code.at[at + 1] == 0xa3 ? reader->got : 0));
		if (op_table_find(&reader->slots, &slot))
			return slot;
	}
	return 0;
}

/* [bti c;] adrp x16, page; ldr x17, [x16, offset] */
static uint64_t decode_arm64(const struct stub_reader *reader, struct op_cursor code,
			     uint64_t address)
{
	uint32_t adrp = next_word(&code);

	(void)reader;
	if (adrp == 0xd503245f) {
		adrp = next_word(&code);
		address += 4;
	}

	uint32_t ldr = next_word(&code);
	uint64_t pages = op_sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return (address & ~UINT64_C(0xfff)) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
}

/* add ip, pc, #a; add ip, ip, #b...; ldr pc, [ip, #c]! */
static uint64_t decode_arm(const struct stub_reader *reader, struct op_cursor code,
			   uint64_t address)
{
	uint32_t slot = (uint32_t)address + 8;
	uint32_t word = next_word(&code);

	(void)reader;
	if (word >> 12 != 0xe28fc)
		return 0;
	do {
		slot += op_rotated_immediate(word);
		word = next_word(&code);
	} while (word >> 12 == 0xe28cc);
	return word >> 12 == 0xe5bcf ? slot + (word & 0xfff) : 0;
}

static const struct architecture {
	GElf_Half machine;
	stub_decoder *decode;
	size_t step; /* the alignment of stubs; 0 if they all have the same size */
} architectures[] = {
	{ EM_X86_64, decode_x86, 0 },
	{ EM_386, decode_x86, 0 },
	{ EM_AARCH64, decode_arm64, 4 },
	{ EM_ARM, decode_arm, 4 },
};

static void read_relocations(struct stub_reader *reader, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *symbol_section = elf_getscn(reader->elf, header->sh_link);
	Elf_Data *symbols = header->sh_link ? op_elf_section_data(symbol_section) : NULL;
	Elf_Data *relocations = op_elf_section_data(section);
	GElf_Shdr symbol_header = { 0 };
	GElf_Rela with_addend = { 0 };
	GElf_Rel plain;
	GElf_Sym symbol;

	gelf_getshdr(symbol_section, &symbol_header);
	for (int i = 0; header->sh_type == SHT_RELA ? !!gelf_getrela(relocations, i, &with_addend) :
						      !!gelf_getrel(relocations, i, &plain);
	     i++) {
		if (header->sh_type == SHT_REL)
			with_addend = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };

		int index = (int)GELF_R_SYM(with_addend.r_info);
		unsigned type = (unsigned)GELF_R_TYPE(with_addend.r_info);
		uint64_t address = with_addend.r_offset;

		if (index && symbols && gelf_getsym(symbols, index, &symbol))
			op_table_get(&reader->slots, &address)->name =
				elf_strptr(reader->elf, symbol_header.sh_link, symbol.st_name);
		else if (type ==
			 (reader->machine == EM_AARCH64 ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE))
			op_table_get(&reader->slots, &address)->resolver =
				(uint64_t)with_addend.r_addend;
	}
}

static const char *target_name(const struct stub_reader *reader, uint64_t address,
			       const struct op_symtab *known)
{
	const struct slot *slot = address ? op_table_find(&reader->slots, &address) : NULL;
	const struct op_symbol_range *range =
		slot && slot->resolver ? op_symtab_find(known, slot->resolver) : NULL;

	if (range && range->entry == slot->resolver)
		return op_symtab_name(known, range);
	return slot ? slot->name : NULL;
}

/* Stubs take 8 bytes if each is only a jump and a NOP, and otherwise 16. */
static size_t x86_stub_size(const Elf_Data *code)
{
	const uint8_t *bytes = code->d_buf;

	return code->d_size >= 8 && bytes[0] == 0xff && bytes[6] == 0x66 && bytes[7] == 0x90 ? 8 :
											       16;
}

static void read_stubs(const struct stub_reader *reader, const struct architecture *architecture,
		       Elf_Scn *section, const struct op_symtab *known, struct op_symtab *stubs,
		       struct op_raw_symbols *found)
{
	const Elf_Data *code = op_elf_section_data(section);
	GElf_Shdr header;

	if (!code || !gelf_getshdr(section, &header))
		return;

	size_t step = architecture->step ?: x86_stub_size(code);

	for (size_t at = 0; at < code->d_size; at += step) {
		size_t size = OP_MIN(code->d_size - at, architecture->step ? LONGEST_STUB : step);
		uint64_t address = header.sh_addr + at;
		uint64_t slot = architecture->decode(
			reader, op_cursor_over((uint8_t *)code->d_buf + at, size), address);
		const char *target = target_name(reader, slot, known);

		if (!target || !*target)
			continue;

		auto_free char *name = op_format("%.*s@plt", MAX_NAME_LENGTH, target);
		struct op_raw_symbol stub = { address, address + size,
					      op_symtab_add_name(stubs, name, strlen(name)),
					      .sizeless = true };

		op_vector_push(found, stub);
		/* Skip an instruction, or a stub that starts with BTI would be found twice. */
		at += architecture->step;
	}
}

bool op_is_plt_section(const char *name)
{
	return op_after_prefix(name, ".plt") || strcmp(name, ".iplt") == 0;
}

void op_plt_read_stubs(Elf *elf, const struct op_symtab *known, struct op_symtab *stubs)
{
	const struct architecture *architecture = NULL;
	auto_vector struct op_raw_symbols found = { 0 };
	struct stub_reader reader = { .elf = elf };
	GElf_Ehdr file_header;
	GElf_Shdr header;

	for (size_t i = 0; i < OP_COUNT_OF(architectures); i++) {
		if (gelf_getehdr(elf, &file_header) &&
		    architectures[i].machine == file_header.e_machine)
			architecture = &architectures[i];
	}
	if (!architecture)
		return;
	reader.machine = architecture->machine;
	if (op_elf_section_named(elf, ".got.plt", &header) ||
	    op_elf_section_named(elf, ".got", &header))
		reader.got = header.sh_addr;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			read_relocations(&reader, section, &header);
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = op_elf_section_name(elf, section, &header);

		if (op_is_plt_section(name) && (header.sh_flags & SHF_EXECINSTR))
			read_stubs(&reader, architecture, section, known, stubs, &found);
	}
	op_table_deinit(&reader.slots);
	op_symtab_build(stubs, &found);
}
