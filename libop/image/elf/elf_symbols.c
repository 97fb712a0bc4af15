#include "libop/image/elf/elf_symbols.h"

#include "libop/image/elf/eh_frame.h"
#include "libop/image/elf/go_module.h"
#include "libop/image/elf/go_symbols.h"
#include "libop/image/elf/module.h"
#include "libop/image/elf/plt.h"
#include "libop/image/elf/sizeless.h"
#include "libop/image/elf/unpack.h"
#include "libop/image/symtab_merge.h"

#define MINI_DEBUG_INFO ".gnu_debugdata"

enum { MAX_NAME_LENGTH = 64 * 1024, MAX_NAME_BYTES = 512 * 1024 * 1024 };

struct symbol_reader {
	Elf *elf;
	GElf_Half machine;
	bool is_module;
	struct op_go_table *go; /* or NULL */
	const struct op_symtab *bounds;
	struct op_symtab *symtab;
	struct op_raw_symbols symbols;
	struct op_sizeless sizeless;
};

enum op_symbol_source op_elf_symbol_source(Elf *elf)
{
	GElf_Shdr header;

	if (op_elf_section_of_type(elf, SHT_SYMTAB, &header))
		return op_elf_has_dwarf(elf) ? OP_SYMBOLS_DEBUG : OP_SYMBOLS_FULL;
	if (op_elf_section_named(elf, MINI_DEBUG_INFO, &header))
		return OP_SYMBOLS_FULL;
	if (op_elf_section_of_type(elf, SHT_DYNSYM, &header))
		return OP_SYMBOLS_EXPORTED;
	return OP_SYMBOLS_NONE;
}

void op_elf_read_segments(Elf *elf, struct op_symtab *symtab)
{
	GElf_Phdr header;

	if (op_elf_is_module(elf))
		op_vector_push(&symtab->segments, ((struct op_code_segment){ .size = UINT64_MAX }));
	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &header); i++) {
		struct op_code_segment segment = { header.p_offset, header.p_filesz,
						   header.p_vaddr };

		if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
			op_vector_push(&symtab->segments, segment);
	}
}

/* Matches local labels (".L") and the mapping symbols of Arm and RISC-V, such as "$d". */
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

/* Bounds a symbol of size 0 by the FDEs, so that it does not cover stripped functions after it. */
static uint64_t next_boundary(const struct op_symtab *bounds, uint64_t address)
{
	size_t before = op_vector_count_up_to(&bounds->ranges, start, address);

	if (before && address < bounds->ranges.items[before - 1].end)
		return bounds->ranges.items[before - 1].end;
	return before < bounds->ranges.count ? bounds->ranges.items[before].start : UINT64_MAX;
}

static void add_symbol(struct symbol_reader *reader, const GElf_Sym *symbol, size_t section_index,
		       const char *name, bool is_in_symtab)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return;
	/* The next symbol in .dynsym says nothing about where one of size 0 ends. */
	if (!*name || is_internal_label(name, type) || (!symbol->st_size && !is_in_symtab))
		return;
	Elf_Scn *holder = elf_getscn(reader->elf, section_index);
	uint64_t address = symbol->st_value;

	if (!gelf_getshdr(holder, &section) || !(section.sh_flags & SHF_EXECINSTR))
		return;
	if (reader->is_module) {
		const char *section_name = op_elf_section_name(reader->elf, holder, &section);

		section.sh_addr = op_module_section_start(section_name);
		address += section.sh_addr;
	}

	uint64_t section_end = section.sh_addr + section.sh_size;

	if (reader->machine == EM_ARM && type != STT_NOTYPE)
		address &= ~UINT64_C(1); /* the Thumb bit */
	if (address < section.sh_addr || address >= section_end)
		return;
	op_sizeless_observe(&reader->sizeless, symbol, name);
	if (reader->go && op_go_replaces_symbol(reader->go, address, name))
		return;

	uint64_t size = symbol->st_size ?: next_boundary(reader->bounds, address) - address;
	/* In .symtab a name may carry its version, as in memcpy@@GLIBC_2.14. */
	size_t length = strnlen(name, MAX_NAME_LENGTH);
	const char *version = memchr(name + 1, '@', length - 1);
	struct op_raw_symbol raw = {
		.address = address,
		.end = address + OP_MIN(size, section_end - address),
		.name = op_symtab_add_name(reader->symtab, name,
					   version ? (size_t)(version - name) : length),
		.binding = binding_of(symbol),
		.sizeless = !symbol->st_size,
	};

	op_vector_push(&reader->symbols, raw);
	if (raw.sizeless && !op_symtab_find(reader->bounds, address)) {
		struct op_sizeless_symbol sizeless = {
			.address = address,
			.name = raw.name,
			.is_label = type == STT_NOTYPE,
			.is_thumb = reader->machine == EM_ARM && (symbol->st_value & 1),
		};

		op_vector_push(&reader->sizeless.symbols, sizeless);
	}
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
		return op_fail_damaged(err, "its symbol table is damaged");
	if (type != SHT_SYMTAB) {
		large_indexes = NULL;
		reader->sizeless.has_compiled_code = true;
	}
	for (int i = 0; gelf_getsymshndx(table, large_indexes, i, &symbol, &large_index); i++) {
		bool is_large = symbol.st_shndx == SHN_XINDEX;

		if (symbol.st_name >= names->d_size)
			continue;
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			op_sizeless_observe(&reader->sizeless, &symbol, text + symbol.st_name);
		if (symbol.st_shndx >= SHN_LORESERVE && !is_large)
			continue;
		add_symbol(reader, &symbol, is_large ? large_index : symbol.st_shndx,
			   text + symbol.st_name, type == SHT_SYMTAB);
		if (reader->symtab->names.count > MAX_NAME_BYTES)
			return op_fail(err, "its symbol names take more than 512 MB");
	}
	return 0;
}

/* MiniDebugInfo is a compressed ELF file in .gnu_debugdata, with the symbols that .dynsym lacks. */
static int read_mini_debug_info(struct symbol_reader *reader, struct op_error *err)
{
	Elf *outer = reader->elf;
	GElf_Shdr header;
	const Elf_Data *packed =
		op_elf_section_data(op_elf_section_named(outer, MINI_DEBUG_INFO, &header));

	if (!packed)
		return 0;

	auto_close int fd = op_unpack(packed->d_buf, packed->d_size, err);
	auto_elf Elf *inner = fd < 0 ? NULL : op_elf_open(fd, err);

	reader->elf = inner;

	int result = inner ? read_table(reader, SHT_SYMTAB, err) : -1;

	reader->elf = outer;
	return result;
}

static int read_named_functions(Elf *elf, int fd, int code_fd, const struct op_symtab *bounds,
				struct op_symtab *symtab, struct op_error *err)
{
	struct symbol_reader reader = {
		.elf = elf,
		.is_module = op_elf_is_module(elf),
		.bounds = bounds,
		.symtab = symtab,
	};
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || !op_elf_is_whole(elf))
		return op_fail_damaged(err, "it is cut short, or its headers are damaged");
	reader.machine = header.e_machine;
	reader.go = op_go_table_load(elf, fd);
	if (reader.go)
		op_go_add_symbols(reader.go, symtab, &reader.symbols);

	/* Damaged MiniDebugInfo is done without, but a shortage may pass. */
	bool lacks_mini = read_mini_debug_info(&reader, err) < 0;

	if (lacks_mini)
		symtab->source = OP_SYMBOLS_EXPORTED;

	bool is_read = !(lacks_mini && err->kind == OP_ERROR_NO_RESOURCES) &&
		       read_table(&reader, SHT_SYMTAB, err) == 0 &&
		       read_table(&reader, SHT_DYNSYM, err) == 0;

	if (is_read) {
		op_symtab_build(symtab, &reader.symbols);
		op_sizeless_trim(&reader.sizeless, code_fd, symtab);
	}
	op_sizeless_deinit(&reader.sizeless);
	op_vector_deinit(&reader.symbols);
	op_go_table_destroy(reader.go);
	return is_read ? 0 : -1;
}

int op_elf_read_symbols(Elf *elf, int fd, struct op_symtab *symtab, struct op_error *err)
{
	auto_symtab struct op_symtab bounds = { 0 };
	auto_symtab struct op_symtab stubs = { 0 };

	symtab->source = op_elf_symbol_source(elf);
	if (!op_elf_is_module(elf))
		op_eh_frame_read_bounds(elf, fd, &bounds);
	if (read_named_functions(elf, fd, fd, &bounds, symtab, err) < 0) {
		op_symtab_deinit(symtab);
		return -1;
	}
	op_elf_read_segments(elf, symtab);
	op_plt_read_stubs(elf, symtab, &stubs);
	op_symtab_fill_gaps(symtab, &stubs);
	op_symtab_fill_gaps(symtab, &bounds);
	return 0;
}

int op_elf_improve_symbols(Elf *elf, int fd, int code_fd, struct op_symtab *symtab,
			   struct op_error *err)
{
	auto_symtab struct op_symtab later = { .source = op_elf_symbol_source(elf) };

	if (!symtab->segments.count)
		return op_elf_read_symbols(elf, fd, symtab, err);
	if (read_named_functions(elf, fd, code_fd, symtab, &later, err) < 0)
		return -1;
	op_symtab_add_missing(symtab, &later);
	return 0;
}

static void add_section_digest(Elf_Scn *section, struct op_buffer *digests)
{
	const Elf_Data *data = op_elf_section_data(section);
	struct op_digest digest = op_digest_bytes(data ? data->d_buf : "", data ? data->d_size : 0);

	op_buffer_append(digests, &digest, sizeof(digest));
}

struct op_digest op_elf_fingerprint(Elf *elf)
{
	static const GElf_Word tables[] = { SHT_SYMTAB, SHT_DYNSYM };
	auto_symtab struct op_symtab layout = { 0 };
	auto_buffer struct op_buffer parts = { 0 };
	GElf_Shdr header;

	op_elf_read_segments(elf, &layout);
	op_each (segment, &layout.segments)
		op_buffer_append(&parts, segment, sizeof(*segment));
	for (size_t i = 0; i < OP_COUNT_OF(tables); i++) {
		Elf_Scn *table = op_elf_section_of_type(elf, tables[i], &header);

		add_section_digest(table, &parts);
		add_section_digest(table ? elf_getscn(elf, header.sh_link) : NULL, &parts);
	}
	add_section_digest(op_elf_section_named(elf, MINI_DEBUG_INFO, &header), &parts);
	if (op_elf_is_go(elf))
		add_section_digest(op_go_table_section(elf), &parts);
	op_buffer_put_varint(&parts, op_elf_symbol_source(elf));
	return op_digest_bytes(parts.items, parts.count);
}

/* This is much faster than to go through the symbols, and most names that are sought are absent. */
static bool may_have_name(Elf *elf, const GElf_Shdr *table, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_getscn(elf, table->sh_link);

	if (!section || !gelf_getshdr(section, &header) || (header.sh_flags & SHF_COMPRESSED))
		return true;

	const Elf_Data *names = op_elf_section_data(section);

	return names && names->d_buf && memmem(names->d_buf, names->d_size, name, strlen(name) + 1);
}

bool op_elf_find_definition(Elf *elf, GElf_Word table_type, const char *name, GElf_Sym *symbol)
{
	GElf_Shdr header;
	Elf_Data *table = op_elf_section_data(op_elf_section_of_type(elf, table_type, &header));

	if (!table || !may_have_name(elf, &header, name))
		return false;

	/* Search backwards, because global symbols come last. */
	for (int i = header.sh_entsize ? (int)(table->d_size / header.sh_entsize) : 0; i-- > 0;) {
		if (gelf_getsym(table, i, symbol) && symbol->st_shndx != SHN_UNDEF &&
		    strcmp(elf_strptr(elf, header.sh_link, symbol->st_name) ?: "", name) == 0)
			return true;
	}
	return false;
}

void op_elf_each_definition(Elf *elf, GElf_Word table_type, op_elf_symbol_handler *handle,
			    void *context)
{
	GElf_Shdr header;
	Elf_Data *table = op_elf_section_data(op_elf_section_of_type(elf, table_type, &header));
	GElf_Sym symbol;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		if (symbol.st_shndx != SHN_UNDEF)
			handle(context, elf_strptr(elf, header.sh_link, symbol.st_name) ?: "",
			       &symbol);
	}
}

bool op_elf_find_symbol(Elf *elf, const char *name, uint64_t *value)
{
	GElf_Sym symbol;

	if (!op_elf_find_definition(elf, SHT_SYMTAB, name, &symbol))
		return false;
	*value = symbol.st_value;
	return true;
}
