#include "pp/view/data/xml_tables.h"

#include <inttypes.h>

#include "libutil/xml.h"
#include "pp/names/image_files.h"

void op_xml_tables_deinit(struct op_xml_tables *tables)
{
	op_each (symbol, &tables->symbols) {
		op_vector_deinit(&symbol->locations);
		op_vector_deinit(&symbol->amounts);
	}
	op_table_deinit(&tables->symbols);
	op_words_deinit(&tables->classes);
}

size_t op_xml_symbol_id(struct op_xml_tables *tables, uint32_t symbol)
{
	uint64_t key = symbol;

	return op_table_intern(&tables->symbols, &key);
}

size_t op_xml_add_details(struct op_xml_tables *tables, uint32_t symbol,
			  const struct op_rows *addresses)
{
	size_t id = op_xml_symbol_id(tables, symbol);
	struct op_xml_symbol *entry = &tables->symbols.items[id];

	op_each (row, addresses) {
		op_vector_push(&entry->locations, row->location);
		for (size_t column = 0; column < tables->profile->columns.count; column++)
			op_vector_push(&entry->amounts, row->amounts[column]);
	}
	return entry->locations.count - addresses->count;
}

void op_xml_counts(const struct op_xml_tables *tables, const struct op_amount *amounts,
		   bool always_has_class, FILE *out)
{
	for (size_t i = 0; i < tables->profile->columns.count; i++) {
		if (!amounts[i].count)
			continue;
		if (tables->classes.count || always_has_class)
			fprintf(out, "<count  class=\"%s\">\n",
				tables->classes.count ? tables->classes.items[i] : "");
		else
			fputs("<count>\n", out);
		fprintf(out, "%" PRIu64 "</count>\n", amounts[i].count);
	}
}

static void print_address(const struct op_profile *profile, const char *attribute, uint32_t image,
			  uint64_t address, FILE *out)
{
	uint64_t shown = op_shown_address(&profile->images.items[image].image, address);

	fprintf(out, "  %s=\"%0*" PRIx64 "\"", attribute, shown > UINT32_MAX ? 16 : 8, shown);
}

static void print_symbols(const struct op_xml_tables *tables, FILE *out)
{
	fputs("<symboltable>\n", out);
	op_each (entry, &tables->symbols) {
		const struct op_symbol *symbol = &tables->profile->symbols.items[entry->key];

		fprintf(out, "<symboldata  id=\"%td\" ", entry - tables->symbols.items);
		op_xml_attribute(out, "name", symbol->name);
		if (tables->options->show_lines && symbol->line.file) {
			op_xml_attribute(out, "file", symbol->line.file);
			op_xml_number(out, "line", symbol->line.number);
		}
		print_address(tables->profile, "startingaddr", symbol->key.image, symbol->address,
			      out);
		fputs("/>\n", out);
	}
	fputs("</symboltable>\n", out);
}

static void print_details(const struct op_xml_tables *tables, const struct op_xml_symbol *entry,
			  FILE *out)
{
	const struct op_profile *profile = tables->profile;

	fprintf(out, "<symboldetails  id=\"%td\">\n", entry - tables->symbols.items);
	for (size_t i = 0; i < entry->locations.count; i++) {
		const struct op_location *location =
			&profile->locations.items[entry->locations.items[i]];

		fprintf(out, "<detaildata  id=\"%zu\"", i);
		print_address(profile, "vmaoffset", location->key.image, location->address, out);
		if (tables->options->show_lines && location->line.file) {
			if (location->line.file != profile->symbols.items[entry->key].line.file)
				op_xml_attribute(out, "file", location->line.file);
			op_xml_number(out, "line", location->line.number);
		}
		fputs(">\n", out);
		op_xml_counts(tables, entry->amounts.items + i * profile->columns.count, true, out);
		fputs("</detaildata>\n", out);
	}
	fputs("</symboldetails>\n", out);
}

/* Fills in codes, which is indexed by the symbols' ids. Only one image is open at a time. */
static void read_code(const struct op_xml_tables *tables, struct op_buffer *codes)
{
	const struct op_profile *profile = tables->profile;
	op_auto(op_finder_deinit) struct op_finder finder = { .query = tables->options->query };

	for (uint32_t image = 0; image < profile->images.count; image++) {
		auto_image_files struct op_image_files files = { 0 };
		bool is_open = false;

		for (size_t id = 0; id < tables->symbols.count; id++) {
			const struct op_symbol *symbol =
				&profile->symbols.items[tables->symbols.items[id].key];

			if (symbol->key.image != image || !symbol->size)
				continue;
			if (!is_open)
				op_image_files_open(&files, profile, &finder, image);
			is_open = true;
			free(op_image_files_read(&files, symbol->address, symbol->size,
						 &codes[id]));
		}
	}
}

static void print_code(const struct op_xml_tables *tables, FILE *out)
{
	auto_free struct op_buffer *codes = op_alloc(tables->symbols.count, sizeof(*codes));
	bool is_open = false;

	read_code(tables, codes);
	for (size_t id = 0; id < tables->symbols.count; id++) {
		if (codes[id].count) {
			fprintf(out, "%s<bytes  id=\"%zu\">\n", is_open ? "" : "<bytestable>\n",
				id);
			op_each (byte, &codes[id])
				fprintf(out, "%02X", *byte);
			fputs("</bytes>\n", out);
			is_open = true;
		}
		op_buffer_deinit(&codes[id]);
	}
	if (is_open)
		fputs("</bytestable>\n", out);
}

void op_xml_print_tables(const struct op_xml_tables *tables, FILE *out)
{
	print_symbols(tables, out);
	if (!tables->options->details)
		return;
	fputs("<detailtable>\n", out);
	op_each (entry, &tables->symbols)
		print_details(tables, entry, out);
	fputs("</detailtable>\n", out);
	print_code(tables, out);
}
