#include "pp/code/landmarks.h"

#include "libop/image/elf/module.h"

struct reader {
	struct op_landmarks *landmarks;
	Elf *elf;
	GElf_Ehdr header;
};

struct symbols {
	Elf_Data *data;
	size_t names;
};

static struct symbols symbols_in(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return (struct symbols){ 0 };
	return (struct symbols){ op_elf_section_data(section), header.sh_link };
}

/* Returns the symbol's name, or NULL if the index is past the last symbol. */
static const char *read_symbol(const struct reader *reader, struct symbols symbols, size_t index,
			       GElf_Sym *symbol)
{
	if (!symbols.data || index > INT32_MAX || !gelf_getsym(symbols.data, (int)index, symbol))
		return NULL;
	return elf_strptr(reader->elf, symbols.names, symbol->st_name) ?: "";
}

/* Returns whether the section holds code. Sets start to what to add to a module's offsets. */
static bool find_code_section(const struct reader *reader, size_t index, uint64_t *start)
{
	Elf_Scn *section = index < SHN_LORESERVE ? elf_getscn(reader->elf, index) : NULL;
	GElf_Shdr header = { 0 };
	const char *name = section ? op_elf_section_name(reader->elf, section, &header) : "";

	*start = reader->header.e_type == ET_REL ? op_module_section_start(name) : 0;
	return header.sh_flags & SHF_EXECINSTR;
}

static void add_mode(const struct reader *reader, const GElf_Sym *symbol, const char *name)
{
	bool is_marker = name[0] == '$' && name[1] && (!name[2] || name[2] == '.');
	bool is_function = GELF_ST_TYPE(symbol->st_info) == STT_FUNC;
	struct op_mode_change change = { symbol->st_value, OP_CODE_PLAIN };
	uint64_t start;

	if ((!is_marker && !is_function) || !find_code_section(reader, symbol->st_shndx, &start))
		return;
	if (is_marker && name[1] == 'd')
		change.mode = OP_CODE_DATA;
	else if (is_marker ? name[1] == 't' : symbol->st_value & 1)
		change = (struct op_mode_change){ symbol->st_value & ~UINT64_C(1), OP_CODE_THUMB };
	change.address += start;
	op_vector_push(&reader->landmarks->modes, change);
}

static void add_data(const struct reader *reader, uint64_t address, uint64_t size, const char *name)
{
	struct op_landmarks *landmarks = reader->landmarks;

	if (*name && reader->header.e_type != ET_REL)
		op_vector_push(
			&landmarks->data,
			((struct op_named_data){ address, OP_MAX(size, 1),
						 op_string_pool_keep(&landmarks->names, name) }));
}

static void read_symbols(const struct reader *reader, Elf_Scn *section)
{
	bool has_modes =
		reader->header.e_machine == EM_ARM || reader->header.e_machine == EM_AARCH64;
	struct symbols symbols = symbols_in(section);
	const char *name;
	GElf_Sym symbol;

	for (size_t i = 1; (name = read_symbol(reader, symbols, i, &symbol)); i++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_shndx < SHN_LORESERVE)
			add_data(reader, symbol.st_value, symbol.st_size, name);
		else if (has_modes)
			add_mode(reader, &symbol, name);
	}
}

static bool read_relocation(Elf_Data *data, GElf_Word type, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static void add_relocation(const struct reader *reader, uint64_t address, int64_t addend,
			   const GElf_Sym *symbol, const char *name)
{
	struct op_relocation *added = op_vector_add(&reader->landmarks->relocations);
	Elf_Scn *section = elf_getscn(reader->elf, symbol->st_shndx);
	GElf_Shdr header;

	if (!*name && section)
		name = op_elf_section_name(reader->elf, section, &header);
	added->address = address;
	added->name = op_string_pool_keep(&reader->landmarks->names, name);
	added->addend = addend;
	added->is_in_own_code = find_code_section(reader, symbol->st_shndx, &added->symbol_address);
	added->symbol_address += symbol->st_value;
}

static void read_relocations(const struct reader *reader, Elf_Scn *section, const GElf_Shdr *header)
{
	bool is_module = reader->header.e_type == ET_REL;
	uint64_t start = 0;

	if (is_module ? !find_code_section(reader, header->sh_info, &start) :
			!(header->sh_flags & SHF_ALLOC))
		return;

	struct symbols symbols = symbols_in(elf_getscn(reader->elf, header->sh_link));
	Elf_Data *data = op_elf_section_data(section);
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; data && read_relocation(data, header->sh_type, i, &entry); i++) {
		const char *name = read_symbol(reader, symbols, GELF_R_SYM(entry.r_info), &symbol);

		if (name && is_module)
			add_relocation(reader, start + entry.r_offset, entry.r_addend, &symbol,
				       name);
		else if (name)
			add_data(reader, entry.r_offset, 1, name);
	}
}

/* This serves all three kinds of landmark, since each has its address as its first member. */
static int compare_addresses(const void *left, const void *right)
{
	return OP_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/*
 * Lookups find the last entry at an address. Sorting by size makes that the variable, and not a
 * relocation of its first word.
 */
static int compare_data(const void *left, const void *right)
{
	const struct op_named_data *a = left;
	const struct op_named_data *b = right;

	return compare_addresses(a, b) ?: OP_COMPARE(a->size, b->size) ?: strcmp(b->name, a->name);
}

void op_landmarks_read(struct op_landmarks *landmarks, Elf *elf)
{
	struct reader reader = { .landmarks = landmarks, .elf = elf };
	GElf_Shdr header;

	if (!gelf_getehdr(elf, &reader.header))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_symbols(&reader, section);
		else if (header.sh_type == SHT_RELA || header.sh_type == SHT_REL)
			read_relocations(&reader, section, &header);
	}
	op_vector_sort(&landmarks->modes, compare_addresses);
	op_vector_sort(&landmarks->data, compare_data);
	op_vector_sort(&landmarks->relocations, compare_addresses);
}

void op_landmarks_deinit(struct op_landmarks *landmarks)
{
	op_vector_deinit(&landmarks->modes);
	op_vector_deinit(&landmarks->data);
	op_vector_deinit(&landmarks->relocations);
	op_string_pool_deinit(&landmarks->names);
}

enum op_code_mode op_landmarks_mode(const struct op_landmarks *landmarks, uint64_t address)
{
	size_t before = op_vector_count_up_to(&landmarks->modes, address, address);

	return before ? landmarks->modes.items[before - 1].mode : OP_CODE_PLAIN;
}

const struct op_named_data *op_landmarks_data(const struct op_landmarks *landmarks,
					      uint64_t address)
{
	size_t before = op_vector_count_up_to(&landmarks->data, address, address);
	const struct op_named_data *data = before ? &landmarks->data.items[before - 1] : NULL;

	return data && address - data->address < data->size ? data : NULL;
}

const struct op_relocation *op_landmarks_relocation(const struct op_landmarks *landmarks,
						    uint64_t start, uint64_t end)
{
	size_t before = op_vector_count_up_to(&landmarks->relocations, address, end - 1);
	const struct op_relocation *last =
		before ? &landmarks->relocations.items[before - 1] : NULL;

	return last && last->address >= start ? last : NULL;
}
