/*
 * A package joins the sections of many .dwo files, and its index says which part of each section
 * belongs to which unit. To show libdw one unit, we make up the headers of a .dwo file whose
 * sections are those parts. Offsets in an ELF file count from its header, so the room for every
 * unit's headers comes first in memory, and the sections, which all units share, follow.
 */
#include "libop/image/dwarf/package.h"

#include <dwarf.h>
#include <endian.h>

#include "libop/image/elf/compressed.h"
#include "libutil/table.h"

enum part { ENTRIES, ABBREVIATIONS, STRING_OFFSETS, RANGE_LISTS, STRINGS, PARTS };

enum { GNU_INDEX = 2, STANDARD_INDEX = 5, MOST_COLUMNS = 16, MOST_UNITS = 1 << 20, NAME_SIZE = 24 };

/* The numbers are DWARF 5's DW_SECT_ codes. Strings have none, because they are not divided. */
static const struct {
	char name[NAME_SIZE];
	uint32_t column_code;
} parts[PARTS] = {
	[ENTRIES] = { ".debug_info.dwo", 1 },
	[ABBREVIATIONS] = { ".debug_abbrev.dwo", 3 },
	[STRING_OFFSETS] = { ".debug_str_offsets.dwo", 6 },
	[RANGE_LISTS] = { ".debug_rnglists.dwo", 8 },
	[STRINGS] = { ".debug_str.dwo", 0 },
};

struct span {
	uint64_t offset;
	uint64_t size;
};

struct unit {
	uint64_t key; /* its id */
	struct span spans[PARTS]; /* within each section */
	Elf *elf;
	Dwarf *dwarf;
};

/* ELF reserves section 0, and section 1 holds the names of the others. */
enum { NAMES_SECTION = 1, FIRST_PART_SECTION, SECTIONS = FIRST_PART_SECTION + PARTS };

struct unit_headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[SECTIONS];
	char names[SECTIONS][NAME_SIZE];
};

struct op_package {
	bool has_index;
	OP_TABLE(struct unit) units;
	struct op_buffer memory; /* a struct unit_headers for each unit, and then the sections */
	struct span sections[PARTS]; /* within memory */
};

/* The tables of an index. All but the first two have a column for each divided section. */
struct index {
	uint32_t version;
	uint32_t column_count;
	uint32_t unit_count;
	uint32_t slot_count;
	struct op_cursor ids;
	struct op_cursor row_numbers; /* from 1; 0 in a free slot */
	struct op_cursor column_codes;
	struct op_cursor offsets;
	struct op_cursor sizes;
};

static bool parse_index(struct op_cursor cursor, struct index *index)
{
	index->version = op_cursor_native32(&cursor);
	index->column_count = op_cursor_native32(&cursor);
	index->unit_count = op_cursor_native32(&cursor);
	index->slot_count = op_cursor_native32(&cursor);
	if ((index->version != GNU_INDEX && index->version != STANDARD_INDEX) ||
	    index->column_count > MOST_COLUMNS || index->unit_count > MOST_UNITS)
		return false;

	uint64_t row_size = index->column_count * sizeof(uint32_t);

	index->ids = op_cursor_take_part(&cursor, (uint64_t)index->slot_count * sizeof(uint64_t));
	index->row_numbers =
		op_cursor_take_part(&cursor, (uint64_t)index->slot_count * sizeof(uint32_t));
	index->column_codes = op_cursor_take_part(&cursor, row_size);
	index->offsets = op_cursor_take_part(&cursor, index->unit_count * row_size);
	index->sizes = op_cursor_take_part(&cursor, index->unit_count * row_size);
	return !cursor.failed;
}

static uint32_t cell_of(struct op_cursor table, uint64_t cell)
{
	op_cursor_take(&table, cell * sizeof(uint32_t));
	return op_cursor_native32(&table);
}

static void read_row(const struct index *index, uint32_t row, struct unit *unit)
{
	/* GNU's index has no range lists, and uses their code for macros. */
	enum part end = index->version == GNU_INDEX ? RANGE_LISTS : STRINGS;

	for (uint32_t column = 0; column < index->column_count; column++) {
		uint64_t cell = (uint64_t)row * index->column_count + column;

		for (enum part part = 0; part < end; part++) {
			if (parts[part].column_code == cell_of(index->column_codes, column))
				unit->spans[part] = (struct span){ cell_of(index->offsets, cell),
								   cell_of(index->sizes, cell) };
		}
	}
}

static int read_index(struct op_package *package, Elf *elf, Elf_Scn *section, struct op_error *err)
{
	auto_buffer struct op_buffer bytes = { 0 };
	struct index index;

	if (op_elf_append_section(elf, section, &bytes, err) < 0)
		return -1;
	if (!parse_index(op_buffer_cursor(&bytes), &index))
		return op_fail_damaged(err, "its index is damaged, or of an unknown version");
	for (uint32_t slot = 0; slot < index.slot_count; slot++) {
		uint64_t id = op_cursor_native64(&index.ids);
		uint32_t number = op_cursor_native32(&index.row_numbers);

		if (number && number <= index.unit_count && package->units.count < index.unit_count)
			read_row(&index, number - 1, op_table_get(&package->units, &id));
	}
	return 0;
}

/* With -fdebug-types-section, gcc gives each type's unit a .debug_info.dwo section of its own. */
static int append_sections_named(Elf *elf, const char *name, struct op_buffer *memory,
				 struct op_error *err)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (strcmp(op_elf_section_name(elf, section, &header), name) == 0 &&
		    op_elf_append_section(elf, section, memory, err) < 0)
			return -1;
	}
	return 0;
}

static int read_sections(struct op_package *package, Elf *elf, struct op_error *err)
{
	struct op_buffer *memory = &package->memory;

	op_vector_reserve(memory, package->units.count * sizeof(struct unit_headers));
	memory->count = package->units.count * sizeof(struct unit_headers);
	for (enum part part = 0; part < PARTS; part++) {
		size_t start = memory->count;

		if (append_sections_named(elf, parts[part].name, memory, err) < 0)
			return -1;
		package->sections[part] = (struct span){ start, memory->count - start };
	}

	/* The strings come last, so this ends the last of them if it is damaged. */
	op_buffer_append(memory, "", 1);
	return 0;
}

static int read_package(struct op_package *package, Elf *elf, struct op_error *err)
{
	GElf_Shdr header;
	GElf_Ehdr file;
	Elf_Scn *index = op_elf_section_named(elf, ".debug_cu_index", &header);

	if (!gelf_getehdr(elf, &file) || file.e_ident[EI_DATA] != ELFDATA2LSB ||
	    BYTE_ORDER != LITTLE_ENDIAN)
		return op_fail_as(err, OP_ERROR_UNSUPPORTED, "big-endian ones need libdw 0.191");
	if (!op_elf_section_named(elf, parts[ENTRIES].name, &header))
		return op_fail_damaged(err, "it is damaged, or holds no split DWARF");

	package->has_index = index;
	if (!index)
		op_table_get(&package->units, &(uint64_t){ 0 });
	else if (read_index(package, elf, index, err) < 0)
		return -1;
	if (read_sections(package, elf, err) < 0)
		return -1;
	op_each (unit, &package->units) {
		for (enum part part = index ? STRINGS : 0; part < PARTS; part++)
			unit->spans[part].size = package->sections[part].size;
	}
	return 0;
}

struct op_package *op_package_open(int fd, struct op_error *err)
{
	auto_elf Elf *elf = op_elf_open(fd, err);
	struct op_package *package = op_new(struct op_package);

	if (elf && read_package(package, elf, err) == 0)
		return package;
	op_package_close(package);
	return NULL;
}

void op_package_close(struct op_package *package)
{
	if (!package)
		return;
	op_each (unit, &package->units) {
		dwarf_end(unit->dwarf);
		elf_end(unit->elf);
	}
	op_table_deinit(&package->units);
	op_buffer_deinit(&package->memory);
	free(package);
}

/* A part that the index places outside its section is taken to be empty. */
static struct op_cursor part_of(const struct op_package *package, const struct unit *unit,
				enum part part)
{
	struct span section = package->sections[part];
	struct span span = unit->spans[part];

	if (span.offset + span.size > section.size)
		span = (struct span){ 0 };
	return op_cursor_over(package->memory.items + section.offset + span.offset,
			      (size_t)span.size);
}

static void write_headers(const struct op_package *package, const struct unit *unit,
			  struct unit_headers *headers)
{
	memset(headers, 0, sizeof(*headers));
	headers->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_REL,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct unit_headers, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTIONS,
		.e_shstrndx = NAMES_SECTION,
	};
	headers->sections[NAMES_SECTION] = (Elf64_Shdr){
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct unit_headers, names),
		.sh_size = sizeof(headers->names),
	};
	for (enum part part = 0; part < PARTS; part++) {
		struct op_cursor bytes = part_of(package, unit, part);
		unsigned section = FIRST_PART_SECTION + part;

		memcpy(headers->names[section], parts[part].name, NAME_SIZE);
		headers->sections[section] = (Elf64_Shdr){
			.sh_name = section * NAME_SIZE,
			.sh_type = SHT_PROGBITS,
			.sh_offset = (uint64_t)(bytes.at - (const uint8_t *)headers),
			.sh_size = bytes.left,
		};
	}
}

static void open_unit(struct op_package *package, struct unit *unit)
{
	size_t start = (size_t)(unit - package->units.items) * sizeof(struct unit_headers);
	void *headers = package->memory.items + start;

	write_headers(package, unit, headers);
	unit->elf = elf_memory(headers, package->memory.count - start);
	unit->dwarf = unit->elf ? dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL) : NULL;
}

/* The unit's own id is checked too, so neither a stale file nor a damaged index can mislead. */
static bool find_die(Dwarf *dwarf, uint64_t id, Dwarf_Die *die)
{
	Dwarf_CU *cu = NULL;
	uint64_t found;
	uint8_t type;

	while (dwarf_get_units(dwarf, cu, &cu, NULL, &type, die, NULL) == 0) {
		if (type == DW_UT_split_compile &&
		    dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &found, NULL, NULL) == 0 &&
		    found == id)
			return true;
	}
	return false;
}

bool op_package_find(struct op_package *package, uint64_t id, struct op_package_unit *found)
{
	struct unit *unit =
		package->has_index ? op_table_find(&package->units, &id) : package->units.items;

	if (!unit)
		return false;
	if (!unit->elf)
		open_unit(package, unit);
	found->entries = part_of(package, unit, ENTRIES);
	found->range_lists = part_of(package, unit, RANGE_LISTS);
	return unit->dwarf && find_die(unit->dwarf, id, &found->die);
}
