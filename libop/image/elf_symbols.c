#include "libop/image/elf_symbols.h"

enum { MAX_NAME_LENGTH = 64 * 1024, MAX_NAME_BYTES = 512 * 1024 * 1024 };

struct symbol_reader {
	Elf *elf;
	GElf_Half machine;
	struct op_symtab *symtab;
	struct op_raw_symbols symbols;
};

enum op_symbol_source op_elf_symbol_source(Elf *elf)
{
	GElf_Shdr header;

	if (op_elf_section_of_type(elf, SHT_SYMTAB, &header))
		return OP_SYMBOLS_FULL;
	if (op_elf_section_of_type(elf, SHT_DYNSYM, &header))
		return OP_SYMBOLS_EXPORTED;
	return OP_SYMBOLS_NONE;
}

static void read_segments(Elf *elf, struct op_symtab *symtab)
{
	GElf_Phdr header;

	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &header); i++) {
		struct op_code_segment segment = { header.p_offset, header.p_filesz,
						   header.p_vaddr };

		if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
			op_vector_push(&symtab->segments, segment);
	}
}

/* Assemblers' labels, and the marks that Arm and RISC-V put between code and data. */
static bool is_internal_label(const char *name, int type)
{
	if (name[0] == '.' && name[1] == 'L')
		return true;
	return type == STT_NOTYPE && name[0] == '$';
}

static enum op_binding binding_of(const GElf_Sym *symbol)
{
	if (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE)
		return OP_BIND_MARKER;
	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return OP_BIND_LOCAL;
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? OP_BIND_WEAK : OP_BIND_GLOBAL;
}

static void add_symbol(struct symbol_reader *reader, const GElf_Sym *symbol, size_t section_index,
		       const char *name, bool every_function_listed)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return;
	/* Only where all functions are listed does the next symbol show where this one ends. */
	if (!*name || is_internal_label(name, type) || (!symbol->st_size && !every_function_listed))
		return;
	if (!gelf_getshdr(elf_getscn(reader->elf, section_index), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;

	uint64_t section_end = section.sh_addr + section.sh_size;
	uint64_t address = symbol->st_value;

	if (reader->machine == EM_ARM && type != STT_NOTYPE)
		address &= ~UINT64_C(1); /* the Thumb bit */
	if (address < section.sh_addr || address >= section_end)
		return;

	uint64_t room = section_end - address;
	/* In .symtab a name may carry its version, as in memcpy@@GLIBC_2.14. */
	size_t length = strnlen(name, MAX_NAME_LENGTH);
	const char *version = memchr(name + 1, '@', length - 1);
	struct op_raw_symbol raw = {
		.address = address,
		.end = address + (symbol->st_size ? OP_MIN(symbol->st_size, room) : room),
		.name = op_symtab_add_name(reader->symtab, name,
					   version ? (size_t)(version - name) : length),
		.binding = binding_of(symbol),
		.sizeless = !symbol->st_size,
	};

	op_vector_push(&reader->symbols, raw);
}

static int read_table(struct symbol_reader *reader, GElf_Word type, struct op_error *err)
{
	GElf_Shdr header;
	GElf_Shdr unused;
	Elf_Scn *section = op_elf_section_of_type(reader->elf, type, &header);

	if (!section)
		return 0;

	Elf_Data *table = op_elf_section_data(section);
	Elf_Data *names = op_elf_section_data(elf_getscn(reader->elf, header.sh_link));
	Elf_Data *large_indexes =
		op_elf_section_data(op_elf_section_of_type(reader->elf, SHT_SYMTAB_SHNDX, &unused));
	const char *text = names ? names->d_buf : NULL;
	Elf32_Word large_index = 0;
	GElf_Sym symbol;

	if (!table || !text || !names->d_size || text[names->d_size - 1])
		return op_fail(err, "its symbol table is damaged");
	if (type != SHT_SYMTAB)
		large_indexes = NULL;
	for (int i = 0; gelf_getsymshndx(table, large_indexes, i, &symbol, &large_index); i++) {
		bool is_large = symbol.st_shndx == SHN_XINDEX;

		if (symbol.st_name >= names->d_size ||
		    (symbol.st_shndx >= SHN_LORESERVE && !is_large))
			continue;
		add_symbol(reader, &symbol, is_large ? large_index : symbol.st_shndx,
			   text + symbol.st_name, type == SHT_SYMTAB);
		if (reader->symtab->names.count > MAX_NAME_BYTES)
			return op_fail(err, "its symbol names take more than 512 MB");
	}
	return 0;
}

int op_elf_read_symbols(Elf *elf, struct op_symtab *symtab, struct op_error *err)
{
	struct symbol_reader reader = { .elf = elf, .symtab = symtab };
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return op_fail(err, "its ELF header is damaged");
	reader.machine = header.e_machine;
	symtab->source = op_elf_symbol_source(elf);
	read_segments(elf, symtab);

	int result = read_table(&reader, SHT_SYMTAB, err);

	if (result == 0)
		result = read_table(&reader, SHT_DYNSYM, err);
	if (result == 0)
		op_symtab_build(symtab, &reader.symbols);
	op_vector_deinit(&reader.symbols);
	return result;
}
