#include "libop/image/elf/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libop/image/elf/compressed.h"
#include "libutil/file.h"
#include "libutil/units.h"

#define MAX_TABLE_SIZE (256 * OP_MIB)

enum { FORMAT_BITS = 0x0f, BASE_BITS = 0x70, HEADER_VERSION = 1 };

/* These are far above what compilers emit, and bound the work that one lookup can cause. */
enum { LARGEST_CIE = 1024, LARGEST_FDE = 256 * 1024 };

uint64_t op_eh_frame_take_fixed(const struct op_eh_frame *table, struct op_cursor *cursor,
				size_t size, bool is_signed)
{
	uint64_t value = op_cursor_fixed(cursor, size);
	unsigned bits = 8 * (unsigned)size;

	if (table->ident[EI_DATA] == ELFDATA2MSB)
		value = __builtin_bswap64(value) >> ((64 - bits) % 64);
	return is_signed ? op_sign_extend(value, bits) : value;
}

static uint64_t take_encoded(const struct op_eh_frame *table, struct op_cursor *cursor,
			     uint8_t encoding)
{
	uint64_t here = table->address + (uint64_t)(cursor->at - table->bytes.items);
	bool is_64 = table->ident[EI_CLASS] == ELFCLASS64;
	uint64_t value = 0;

	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		value = op_eh_frame_take_fixed(table, cursor, is_64 ? 8 : 4, false);
		break;
	case DW_EH_PE_uleb128:
		value = op_cursor_varint(cursor);
		break;
	case DW_EH_PE_udata2:
	case DW_EH_PE_udata4:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata2:
	case DW_EH_PE_sdata4:
	case DW_EH_PE_sdata8:
		value = op_eh_frame_take_fixed(table, cursor, 1U << ((encoding & 7) - 1),
					       encoding & DW_EH_PE_signed);
		break;
	default:
		op_cursor_fail(cursor);
	}
	if ((encoding & BASE_BITS) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & BASE_BITS)
		op_cursor_fail(cursor);
	return is_64 ? value : (uint32_t)value;
}

/* Returns the pointer encoding of this CIE's FDEs, which is its 'R' augmentation. */
static uint8_t address_encoding(const struct op_eh_frame *table, const Dwarf_CIE *cie)
{
	struct op_cursor data = op_cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
		return DW_EH_PE_absptr;
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			return (uint8_t)op_cursor_fixed(&data, 1);
		if (*letter == 'L')
			op_cursor_take(&data, 1);
		else if (*letter == 'P')
			take_encoded(table, &data, op_cursor_fixed(&data, 1) & FORMAT_BITS);
	}
	return DW_EH_PE_absptr;
}

/* Reads the file directly, since libelf would hold the bytes until the file is closed. */
static bool load(struct op_eh_frame *table, int fd, uint64_t offset, uint64_t size,
		 uint64_t address)
{
	if (!size || size > MAX_TABLE_SIZE)
		return false;
	op_vector_reserve(&table->bytes, (size_t)size);
	table->bytes.count = (size_t)size;
	table->address = address;
	return op_read_at(fd, table->bytes.items, (size_t)size, offset) == 0;
}

/*
 * Loads up to size bytes of .eh_frame_hdr, and leaves rest at the FDE count. *encodings gets the
 * encoding of that count in its low byte and that of the search table in its high byte.
 */
static bool load_header(Elf *elf, int fd, uint64_t size, struct op_eh_frame *header,
			struct op_cursor *rest, uint64_t *table_address, uint16_t *encodings)
{
	GElf_Phdr segment;

	memcpy(header->ident, elf_getident(elf, NULL), EI_NIDENT);
	if (!op_elf_segment_of_type(elf, PT_GNU_EH_FRAME, &segment) ||
	    !load(header, fd, segment.p_offset, OP_MIN(segment.p_filesz, size), segment.p_vaddr))
		return false;
	*rest = op_buffer_cursor(&header->bytes);

	uint64_t fields = op_cursor_fixed(rest, 4);

	*table_address = take_encoded(header, rest, (uint8_t)(fields >> 8));
	*encodings = (uint16_t)(fields >> 16);
	return !rest->failed && (uint8_t)fields == HEADER_VERSION;
}

/* Without section headers, .eh_frame_hdr gives the start and the zero terminator the end. */
static bool load_by_segment(Elf *elf, int fd, struct op_eh_frame *table)
{
	struct op_cursor rest;
	GElf_Phdr segment;
	uint16_t encodings;
	uint64_t address;

	if (!load_header(elf, fd, 12, table, &rest, &address, &encodings))
		return false;
	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t into = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && into < segment.p_filesz)
			return load(table, fd, segment.p_offset + into, segment.p_filesz - into,
				    address);
	}
	return false;
}

bool op_eh_frame_load(struct op_eh_frame *table, Elf *elf, int fd)
{
	GElf_Shdr header;

	memcpy(table->ident, elf_getident(elf, NULL), EI_NIDENT);
	if (!op_elf_section_named(elf, ".eh_frame", &header))
		return load_by_segment(elf, fd, table);
	return header.sh_type != SHT_NOBITS &&
	       load(table, fd, header.sh_offset, header.sh_size, header.sh_addr);
}

bool op_debug_frame_load(struct op_eh_frame *table, Elf *elf)
{
	GElf_Shdr header;
	GElf_Chdr packing;
	struct op_error ignored;
	Elf_Scn *section = op_elf_section_named(elf, ".debug_frame", &header);

	table->section = OP_DEBUG_FRAME;
	memcpy(table->ident, elf_getident(elf, NULL), EI_NIDENT);
	if (!section || header.sh_size > MAX_TABLE_SIZE)
		return false;
	if ((header.sh_flags & SHF_COMPRESSED) &&
	    (!gelf_getchdr(section, &packing) || packing.ch_size > MAX_TABLE_SIZE))
		return false;
	if (op_elf_append_section(elf, section, &table->bytes, &ignored) < 0)
		op_buffer_deinit(&table->bytes);
	return table->bytes.count;
}

static bool read_entry(const struct op_eh_frame *table, uint64_t offset, uint64_t largest,
		       Dwarf_CFI_Entry *entry, uint64_t *next)
{
	Elf_Data data = { .d_buf = table->bytes.items, .d_type = ELF_T_BYTE };
	Dwarf_Off after = 0;

	*next = 0;
	if (offset >= table->bytes.count)
		return false;
	data.d_size = (size_t)OP_MIN(table->bytes.count, offset + largest);
	if (dwarf_next_cfi(table->ident, &data, table->section == OP_EH_FRAME, offset, &after,
			   entry) != 0 ||
	    after <= offset)
		return false;
	*next = after;
	return true;
}

bool op_eh_frame_entry(const struct op_eh_frame *table, uint64_t offset, struct op_fde *fde,
		       uint64_t *next)
{
	Dwarf_CFI_Entry entry;
	Dwarf_CFI_Entry common;
	uint64_t unused;

	if (!read_entry(table, offset, LARGEST_FDE, &entry, next) || dwarf_cfi_cie_p(&entry) ||
	    !read_entry(table, entry.fde.CIE_pointer, LARGEST_CIE, &common, &unused) ||
	    !dwarf_cfi_cie_p(&common))
		return false;

	const Dwarf_CIE *cie = &common.cie;
	struct op_cursor fields =
		op_cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
	uint8_t encoding = address_encoding(table, cie);

	if (entry.fde.end < entry.fde.start ||
	    cie->initial_instructions_end < cie->initial_instructions)
		return false;
	fde->start = take_encoded(table, &fields, encoding);
	fde->end = fde->start + take_encoded(table, &fields, encoding & FORMAT_BITS);
	if (cie->augmentation[0] == 'z')
		op_cursor_bytes(&fields);
	fde->code_alignment = cie->code_alignment_factor;
	fde->data_alignment = cie->data_alignment_factor;
	fde->return_register = cie->return_address_register;
	fde->is_signal_frame = strchr(cie->augmentation, 'S');
	fde->common_instructions =
		op_cursor_over(cie->initial_instructions,
			       (size_t)(cie->initial_instructions_end - cie->initial_instructions));
	fde->instructions = fields;
	return !fields.failed && fde->start && fde->end >= fde->start;
}

static int compare_places(const void *left, const void *right)
{
	const struct op_fde_place *a = left;
	const struct op_fde_place *b = right;

	return OP_COMPARE(a->start, b->start);
}

/*
 * False unless there is a search table whose addresses rise. Some versions of lld sort it by
 * unsigned distance, which is out of order if there is code on both sides of it.
 */
static bool read_search_table(const struct op_eh_frame *table, Elf *elf, int fd,
			      struct op_fde_index *index)
{
	enum { USUAL_ENCODINGS = (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 8 | DW_EH_PE_udata4 };
	uint64_t address_mask = table->ident[EI_CLASS] == ELFCLASS64 ? UINT64_MAX : UINT32_MAX;
	struct op_eh_frame header = { 0 };
	struct op_cursor rest;
	bool is_in_order = true;
	uint16_t encodings;
	uint64_t address;

	if (load_header(elf, fd, MAX_TABLE_SIZE, &header, &rest, &address, &encodings) &&
	    encodings == USUAL_ENCODINGS) {
		op_vector_reserve(index, rest.left / 8);
		for (uint64_t left = op_eh_frame_take_fixed(&header, &rest, 4, false);
		     left && rest.left >= 8 && is_in_order; left--) {
			uint64_t start = op_eh_frame_take_fixed(&header, &rest, 4, true);
			uint64_t entry = op_eh_frame_take_fixed(&header, &rest, 4, true);
			struct op_fde_place place = { (header.address + start) & address_mask,
						      header.address + entry - table->address };

			is_in_order =
				!index->count || index->items[index->count - 1].start < place.start;
			op_vector_push(index, place);
		}
	}
	op_buffer_deinit(&header.bytes);
	return index->count && is_in_order;
}

void op_eh_frame_index(const struct op_eh_frame *table, Elf *elf, int fd,
		       struct op_fde_index *index)
{
	struct op_fde fde;

	if (elf && table->section == OP_EH_FRAME && read_search_table(table, elf, fd, index))
		return;
	index->count = 0;
	for (uint64_t at = 0, next = 1; next; at = next) {
		if (op_eh_frame_entry(table, at, &fde, &next) && fde.end > fde.start)
			op_vector_push(index, ((struct op_fde_place){ fde.start, at }));
	}
	op_vector_sort(index, compare_places);
}

void op_eh_frame_read_bounds(Elf *elf, int fd, struct op_symtab *bounds)
{
	struct op_eh_frame table = { 0 };
	auto_vector struct op_raw_symbols functions = { 0 };
	size_t no_name = op_symtab_add_name(bounds, "", 0);
	struct op_fde fde;

	for (uint64_t at = 0, next = op_eh_frame_load(&table, elf, fd); next; at = next) {
		if (op_eh_frame_entry(&table, at, &fde, &next) && fde.end > fde.start)
			op_vector_push(&functions, ((struct op_raw_symbol){ .address = fde.start,
									    .end = fde.end,
									    .name = no_name }));
	}
	op_buffer_deinit(&table.bytes);
	op_symtab_build(bounds, &functions);
}
