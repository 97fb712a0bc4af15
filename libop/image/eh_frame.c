#include "libop/image/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libutil/cursor.h"
#include "libutil/file.h"
#include "libutil/table.h"
#include "libutil/units.h"

#define MAX_TABLE_SIZE (256 * OP_MIB)

enum { FORMAT_BITS = 0x0f, BASE_BITS = 0x70, HEADER_VERSION = 1 };

/* Some bytes of the file, and the address at which they are loaded. */
struct table {
	const unsigned char *ident;
	struct op_buffer bytes;
	uint64_t address;
};

struct known_cie {
	uint64_t key; /* its offset */
	uint8_t encoding;
};

static uint64_t take_fixed(const struct table *table, struct op_cursor *cursor, size_t size,
			   bool is_signed)
{
	uint64_t value = op_cursor_fixed(cursor, size);
	unsigned unused_bits = 64 - 8 * (unsigned)size;

	value = table->ident[EI_DATA] == ELFDATA2MSB ? __builtin_bswap64(value) :
						       value << unused_bits;
	return is_signed ? (uint64_t)((int64_t)value >> unused_bits) : value >> unused_bits;
}

static uint64_t take_encoded(const struct table *table, struct op_cursor *cursor, uint8_t encoding)
{
	uint64_t here = table->address + (uint64_t)(cursor->at - table->bytes.items);
	bool is_64 = table->ident[EI_CLASS] == ELFCLASS64;
	uint64_t value = 0;

	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		value = take_fixed(table, cursor, is_64 ? 8 : 4, false);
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
		value = take_fixed(table, cursor, 1U << ((encoding & 7) - 1),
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

/* How the entries that share this CIE write their addresses. */
static uint8_t address_encoding(const struct table *table, const Dwarf_CIE *cie)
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

/* Not through libelf, which would keep the bytes until the file is closed. */
static bool load(struct table *table, int fd, uint64_t offset, uint64_t size, uint64_t address)
{
	if (!size || size > MAX_TABLE_SIZE)
		return false;
	op_vector_reserve(&table->bytes, (size_t)size);
	table->bytes.count = (size_t)size;
	table->address = address;
	return op_read_at(fd, table->bytes.items, (size_t)size, offset) == 0;
}

/* For a file without section headers. The table then runs to its terminator. */
static bool load_by_segment(Elf *elf, int fd, struct table *table)
{
	GElf_Phdr segment;

	if (!op_elf_segment_of_type(elf, PT_GNU_EH_FRAME, &segment) ||
	    !load(table, fd, segment.p_offset, OP_MIN(segment.p_filesz, 12), segment.p_vaddr))
		return false;

	struct op_cursor header = op_cursor_over(table->bytes.items, table->bytes.count);
	uint64_t fields = op_cursor_fixed(&header, 4);
	uint64_t address = take_encoded(table, &header, (uint8_t)(fields >> 8));

	if (header.failed || (uint8_t)fields != HEADER_VERSION)
		return false;
	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t into = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && into < segment.p_filesz)
			return load(table, fd, segment.p_offset + into, segment.p_filesz - into,
				    address);
	}
	return false;
}

static void read_entries(const struct table *table, struct op_raw_symbols *functions, size_t name)
{
	Elf_Data data = { .d_buf = table->bytes.items,
			  .d_size = table->bytes.count,
			  .d_type = ELF_T_BYTE };
	OP_TABLE(struct known_cie) cies = { 0 };
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	for (uint64_t at = 0;
	     dwarf_next_cfi(table->ident, &data, true, at, &next, &entry) == 0 && next > at;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			op_table_get(&cies, &at)->encoding = address_encoding(table, &entry.cie);
			continue;
		}

		uint64_t cie_offset = entry.fde.CIE_pointer;
		const struct known_cie *cie = op_table_find(&cies, &cie_offset);

		if (!cie)
			continue;

		struct op_cursor fields =
			op_cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
		struct op_raw_symbol function = {
			.address = take_encoded(table, &fields, cie->encoding), .name = name
		};

		function.end = function.address +
			       take_encoded(table, &fields, cie->encoding & FORMAT_BITS);
		if (!fields.failed && function.address && function.end > function.address)
			op_vector_push(functions, function);
	}
	op_table_deinit(&cies);
}

void op_eh_frame_read_bounds(Elf *elf, int fd, struct op_symtab *bounds)
{
	struct table table = { .ident = (const unsigned char *)elf_getident(elf, NULL) };
	auto_vector struct op_raw_symbols functions = { 0 };
	GElf_Shdr header;
	bool is_loaded =
		op_elf_section_named(elf, ".eh_frame", &header) ?
			header.sh_type != SHT_NOBITS &&
				load(&table, fd, header.sh_offset, header.sh_size, header.sh_addr) :
			load_by_segment(elf, fd, &table);

	if (is_loaded)
		read_entries(&table, &functions, op_symtab_add_name(bounds, "", 0));
	op_buffer_deinit(&table.bytes);
	op_symtab_build(bounds, &functions);
}
