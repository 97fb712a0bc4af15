#include "libop/image/lookup/functions.h"

#include <link.h>

#include "libop/image/dwarf/debug_file.h"
#include "libop/image/elf/elf_symbols.h"
#include "libop/image/elf/unpack.h"
#include "libutil/file.h"
#include "libutil/units.h"

static bool is_function(const struct op_code_file *file, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	/* Accept a global assembly label too, but not on 32-bit ARM: it lacks the Thumb bit. */
	bool is_label = type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) != STB_LOCAL &&
			file->machine != EM_ARM;

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && !is_label) ||
	    symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return false;
	return op_symtab_segment(&file->table, symbol->st_value);
}

static bool is_in_data(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr section;

	return symbol->st_shndx != SHN_XINDEX &&
	       gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) &&
	       !(section.sh_flags & SHF_EXECINSTR);
}

/* Returns false if the file has no symbol table of this type. */
static bool read_table(struct op_code_file *file, Elf *elf, GElf_Word type)
{
	GElf_Shdr header;
	Elf_Data *table = op_elf_section_data(op_elf_section_of_type(elf, type, &header));
	GElf_Sym symbol;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (!name || !*name || !is_function(file, &symbol) || is_in_data(elf, &symbol))
			continue;
		*op_vector_add(&file->functions) = (struct op_function){
			.name = op_symtab_add_name(&file->table, name, strcspn(name, "@")),
			.address = symbol.st_value,
			.size = symbol.st_size,
			.is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
			.is_indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
		};
	}
	return table;
}

static bool read_other_file(struct op_code_file *file, int fd)
{
	struct op_error ignored;
	auto_elf Elf *elf = fd < 0 ? NULL : op_elf_open(fd, &ignored);

	return elf && read_table(file, elf, SHT_SYMTAB);
}

static bool read_debug_file(struct op_code_file *file, Elf *elf)
{
	struct op_image_id id = op_elf_build_id(elf);
	struct op_debug_link link = op_debug_link_of(&id, elf);
	auto_words struct op_words paths = { 0 };

	op_debug_file_candidates(&link, "", file->path, &paths);
	op_each (path, &paths) {
		auto_close int fd = op_open_regular(AT_FDCWD, *path, 0, NULL);

		if (fd >= 0 && op_is_debug_file(&link, fd) && read_other_file(file, fd))
			return true;
	}
	return false;
}

static bool read_mini_debug_info(struct op_code_file *file, Elf *elf)
{
	struct op_error ignored;
	GElf_Shdr header;
	const Elf_Data *packed =
		op_elf_section_data(op_elf_section_named(elf, ".gnu_debugdata", &header));
	auto_close int fd = packed ? op_unpack(packed->d_buf, packed->d_size, &ignored) : -1;

	return read_other_file(file, fd);
}

static void read_functions(struct op_code_file *file, Elf *elf)
{
	GElf_Ehdr header = { 0 };

	gelf_getehdr(elf, &header);
	file->machine = header.e_machine;
	file->has_our_word_size = header.e_ehsize == sizeof(ElfW(Ehdr));
	op_elf_read_segments(elf, &file->table);
	read_table(file, elf, SHT_DYNSYM);
	file->is_stripped = !read_table(file, elf, SHT_SYMTAB) && !read_debug_file(file, elf) &&
			    !read_mini_debug_info(file, elf);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       op_timespec_ns(a->st_ctim) == op_timespec_ns(b->st_ctim);
}

const struct op_code_file *op_code_files_get(struct op_code_files *files, const char *reachable_at,
					     const char *path, struct op_error *err)
{
	struct stat status;
	auto_close int fd = op_open_regular(AT_FDCWD, reachable_at, 0, &status);

	if (fd < 0) {
		op_error_set(err, errno, "cannot read %s", path);
		return NULL;
	}
	op_each (known, files) {
		if (is_same_file(&(*known)->status, &status))
			return *known;
	}

	auto_elf Elf *elf = op_elf_open(fd, err);

	if (!elf) {
		op_error_prefix(err, "cannot read %s", path);
		return NULL;
	}

	struct op_code_file *file = op_new(struct op_code_file);

	file->status = status;
	file->path = op_strdup(path);
	read_functions(file, elf);
	op_vector_push(files, file);
	return file;
}

void op_code_files_deinit(struct op_code_files *files)
{
	op_each (file, files) {
		free((*file)->path);
		op_symtab_deinit(&(*file)->table);
		op_vector_deinit(&(*file)->functions);
		free(*file);
	}
	op_vector_deinit(files);
}
