/* The tables at the end of OProfile's XML, which its body fills and refers to. */
#ifndef PP_VIEW_DATA_XML_TABLES_H
#define PP_VIEW_DATA_XML_TABLES_H

#include "pp/view/view.h"

struct op_xml_symbol {
	uint64_t key; /* the profile's symbol */
	OP_VECTOR(uint32_t) locations; /* of its details */
	OP_VECTOR(struct op_amount) amounts; /* by detail, then column */
};

/* Set the first two members, and leave the rest zero. */
struct op_xml_tables {
	const struct op_profile *profile;
	const struct op_view_options *options;
	struct op_words classes; /* the columns' names; none if there is one column */
	OP_TABLE(struct op_xml_symbol) symbols;
};

void op_xml_tables_deinit(struct op_xml_tables *tables);

size_t op_xml_symbol_id(struct op_xml_tables *tables, uint32_t symbol);

/* Adds the addresses to the symbol's details, and returns the id of the first. */
size_t op_xml_add_details(struct op_xml_tables *tables, uint32_t symbol,
			  const struct op_rows *addresses);

/* Prints a count element for each column that has samples. */
void op_xml_counts(const struct op_xml_tables *tables, const struct op_amount *amounts,
		   bool always_has_class, FILE *out);
void op_xml_print_tables(const struct op_xml_tables *tables, FILE *out);

#endif
