#include "pp/annotate/assembly.h"

#include <inttypes.h>

#include "libutil/escape.h"
#include "libutil/log.h"
#include "pp/code/listing.h"
#include "pp/query/finder.h"

enum { LINES_BEFORE = 5 };

struct printed_source {
	uint64_t key; /* the address of its op_source_file */
	unsigned furthest;
};

struct printer {
	struct op_annotator *annotator;
	const struct op_body *body;
	const struct op_image *image;
	const struct op_disassembly *listing;
	int address_width;

	struct op_source_line last_line;
	OP_TABLE(struct printed_source) printed;
};

/* Like objdump, this leaves room for the highest address and a space, in steps of four digits. */
static int address_width(uint64_t highest, int digits)
{
	int width = 4;

	while (width < digits && highest >> (4 * (width - 1)))
		width += 4;
	return width;
}

/* Prints the line and a few before it, unless those have been printed already. */
static void print_source(struct printer *printer, struct op_source_line line)
{
	struct op_annotator *annotator = printer->annotator;
	const char *last_file = printer->last_line.file;

	if (!line.file || !line.number ||
	    (line.number == printer->last_line.number && strcmp(line.file, last_file) == 0))
		return;
	printer->last_line = line;

	const struct op_source_file *file =
		op_annotator_read_source(annotator, line.file, printer->body->image);
	uint64_t key = (uintptr_t)file;
	struct printed_source *printed = op_table_get(&printer->printed, &key);
	unsigned first = line.number > LINES_BEFORE ? line.number - LINES_BEFORE : 1;

	if (!op_source_text(file, line.number) || (last_file && strcmp(line.file, last_file) != 0))
		op_annotator_remark(annotator, "/* %s:%u */", file->path, line.number);
	if (!op_source_text(file, line.number))
		return;
	first = annotator->request->has_context ? line.number :
						  OP_MAX(first, printed->furthest + 1);
	for (unsigned number = OP_MIN(first, line.number); number <= line.number; number++) {
		op_annotator_begin_line(annotator, NULL);
		op_annotator_text(annotator, op_source_text(file, number));
		op_annotator_end_line(annotator, NULL);
	}
	printed->furthest = OP_MAX(printed->furthest, line.number);
}

static void print_instruction(struct printer *printer,
			      const struct op_listed_instruction *instruction)
{
	struct op_annotator *annotator = printer->annotator;
	size_t columns = annotator->profile->columns.count;
	auto_free struct op_amount *amounts =
		instruction->spot_count ? op_alloc(columns, sizeof(*amounts)) : NULL;

	for (size_t i = 0; i < instruction->spot_count; i++)
		op_amounts_add(amounts, instruction->spots[i].amounts, columns);
	if (annotator->request->source)
		print_source(printer, instruction->line);
	op_annotator_begin_line(annotator, amounts);
	fprintf(annotator->out, "%*" PRIx64 ":\t", printer->address_width,
		op_shown_address(printer->image, instruction->address));
	op_print_escaped_with_tabs(annotator->out,
				   op_instruction_text(printer->listing, instruction));
	op_annotator_end_line(annotator, amounts);
}

static void print_instructions(struct printer *printer)
{
	const struct op_annotate_request *request = printer->annotator->request;
	const struct op_listed_instruction *instructions = printer->listing->instructions.items;
	size_t count = printer->listing->instructions.count;
	size_t context = request->has_context ? request->context : count;
	size_t next = 0;

	for (size_t sampled = 0; sampled < count; sampled++) {
		if (!instructions[sampled].spot_count)
			continue;
		if (sampled > next + context) {
			op_annotator_remark(printer->annotator, "...");
			next = sampled - context;
		}
		for (; next < count && next <= sampled + context; next++)
			print_instruction(printer, &instructions[next]);
	}
	if (next < count)
		op_annotator_remark(printer->annotator, "...");
}

/* Returns why the body has no code, or NULL if it has. */
static const char *print_body(struct op_annotator *annotator, struct op_lister *lister,
			      const struct op_body *body)
{
	const char *name = annotator->profile->symbols.items[body->symbol].name;
	const char *format = op_lister_format(lister) ?: "unknown";
	int digits = op_after_prefix(format, "elf32") ? 8 : 16;
	auto_disassembly struct op_disassembly listing = { 0 };
	struct printer printer = { .annotator = annotator,
				   .body = body,
				   .image = &annotator->profile->images.items[body->image].image,
				   .listing = &listing };

	op_lister_list(lister, body, &listing);
	printer.address_width = address_width(
		op_shown_address(
			printer.image,
			listing.instructions.items[listing.instructions.count - 1].address),
		digits);
	op_annotator_remark(annotator, "%s", "");
	op_annotator_remark(annotator, "%s:     file format %s", op_lister_path(lister), format);
	op_annotator_remark(annotator, "%s", "");
	op_annotator_remark(annotator, "%s", "");
	op_annotator_remark(annotator, "Disassembly of section %s:", listing.section ?: ".text");
	op_annotator_remark(annotator, "%s", "");
	fprintf(annotator->out, "%0*" PRIx64 " <", digits,
		op_shown_address(printer.image, listing.address));
	op_print_escaped(annotator->out, name);
	fputs(">:", annotator->out);
	op_annotator_total(annotator, name, body->amounts);
	op_annotator_end_line(annotator, NULL);
	print_instructions(&printer);
	op_table_deinit(&printer.printed);
	return listing.why_no_code;
}

/* Prints those of the image's bodies, from first on, that reach the threshold. */
static void print_image(struct op_annotator *annotator, struct op_finder *finder,
			const struct op_body *first)
{
	const struct op_body *end = annotator->bodies->items + annotator->bodies->count;
	const char *label = annotator->profile->images.items[first->image].label;
	auto_free char *options = op_words_join(&annotator->request->disassembler_options, ",");
	struct op_lister *lister =
		op_lister_create(annotator->profile, finder, first->image, options);
	const char *why_no_code = NULL;

	if (op_lister_unused_options(lister))
		op_log("warning: \"%s\" has no effect on %s, which is %s",
		       op_lister_unused_options(lister), label, op_lister_format(lister));
	op_annotator_heading(annotator);
	for (const struct op_body *body = first; body < end && body->image == first->image;
	     body++) {
		if (op_annotator_reaches_threshold(annotator, body->amounts) &&
		    !ferror(annotator->out))
			why_no_code = print_body(annotator, lister, body) ?: why_no_code;
	}
	if (why_no_code)
		op_log("warning: no instructions for %s: %s", label, why_no_code);
	op_lister_destroy(lister);
}

int op_annotate_assembly(struct op_annotator *annotator, struct op_error *err)
{
	op_auto(op_finder_deinit) struct op_finder finder = { .query = &annotator->request->query };
	const struct op_body *last_printed = NULL;

	op_each (body, annotator->bodies) {
		if ((!last_printed || last_printed->image != body->image) &&
		    op_annotator_reaches_threshold(annotator, body->amounts)) {
			print_image(annotator, &finder, body);
			last_printed = body;
		}
	}
	if (!last_printed)
		return op_fail(err, "no function has %g%% of the samples; lower --threshold",
			       annotator->request->threshold);
	return 0;
}
