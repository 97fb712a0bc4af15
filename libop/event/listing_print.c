/* Prints the list of events in OProfile's text and XML layouts. */
#include <inttypes.h>

#include "libop/event/event.h"
#include "libop/event/listing.h"
#include "libutil/escape.h"
#include "libutil/xml.h"

enum { WIDTH = 99, TAB_WIDTH = 8, MASK_INDENT = 14 };

/* Lines are broken after a space, which stays at the end of the line. */
static void print_wrapped(FILE *out, const char *text, size_t indent)
{
	size_t column = TAB_WIDTH;

	fputc('\t', out);
	while (*text) {
		size_t length = strcspn(text, " ");
		auto_free char *word = op_strndup(text, length);

		if (column + length >= WIDTH && column > indent) {
			fprintf(out, "\n%*s", (int)indent, "");
			column = indent;
		}
		op_print_escaped(out, word);
		column += length;
		for (text += length; *text == ' '; text++, column++)
			fputc(' ', out);
	}
	fputc('\n', out);
}

static void print_counters(const struct op_listing *listing,
			   const struct op_event_description *event, FILE *out)
{
	const char *separator = "";

	if (event->extension) {
		fputs("(ext: ", out);
		op_print_escaped(out, event->extension);
		fputc(')', out);
		return;
	}
	if (!event->counters || event->counters == listing->all_counters) {
		fputs("(counter: all)", out);
		return;
	}
	fputs("(counter: ", out);
	for (uint32_t left = event->counters; left; left &= left - 1) {
		fprintf(out, "%s%d", separator, __builtin_ctz(left));
		separator = ", ";
	}
	fputc(')', out);
}

static void print_masks(const struct op_mask_set *masks, FILE *out)
{
	auto_free char *number = op_format("0x%" PRIx64, masks->default_value);

	if (masks->lacks_default) {
		fputs("\tUnit masks (no default", out);
	} else {
		fputs("\tUnit masks (default ", out);
		op_print_escaped(out, masks->default_name ?: number);
	}
	fputs(")\n\t----------\n", out);
	op_each (mask, masks) {
		auto_free char *name = mask->name ? op_format("(name=%s) ", mask->name) : NULL;
		auto_free char *text = op_format("0x%02" PRIx64 ": %s%s", mask->value, name ?: "",
						 mask->description);

		print_wrapped(out, text, MASK_INDENT);
	}
}

/* These lines are indented, so that a script does not take them for the entries above. */
static void print_tracepoints(const struct op_listing *listing, FILE *out)
{
	if (listing->why_no_tracepoints)
		fprintf(out, "\nNot listed, since %s\n", listing->why_no_tracepoints);
	if (!listing->tracepoints.count)
		return;
	fputs("\nTracepoints (\"ophelp " OP_PROBE_PREFIX "FILE\" lists a file's probes)\n", out);
	op_each (name, &listing->tracepoints) {
		fputs("  ", out);
		op_print_escaped(out, *name);
		fputc('\n', out);
	}
}

void op_listing_print(const struct op_listing *listing, FILE *out)
{
	static const char *const marks[] = { [OP_UNTRIED] = "",
					     [OP_AVAILABLE] = " [available]",
					     [OP_UNAVAILABLE] = " [unavailable]",
					     [OP_NOT_PERMITTED] = " [not permitted]" };

	op_print_escaped(out, listing->title);
	fprintf(out, "\n\n%s\n", listing->introduction);
	op_each (listed, listing) {
		const struct op_event_description *event = listed->event;
		auto_free char *text = op_format("%s (min count: %" PRIu64 ")", listed->description,
						 event->minimum);

		op_print_escaped(out, event->name);
		fputs(": ", out);
		print_counters(listing, event, out);
		fprintf(out, "%s\n", marks[listed->availability]);
		print_wrapped(out, text, TAB_WIDTH);
		if (event->masks.count)
			print_masks(&event->masks, out);
	}
	print_tracepoints(listing, out);
}

static void print_xml_masks(const struct op_mask_set *masks, FILE *out)
{
	fputs(">\n<unit_masks ", out);
	op_xml_number(out, "default", masks->default_value);
	op_xml_attribute(out, "category", op_mask_type_names[masks->type]);
	fputs(">\n", out);
	op_each (mask, masks) {
		fputs("<unit_mask ", out);
		if (mask->name)
			op_xml_attribute(out, "name", mask->name);
		op_xml_number(out, "mask", mask->value);
		op_xml_attribute(out, "desc", mask->description);
		fputs("/>\n", out);
	}
	fputs("</unit_masks>\n</event>\n", out);
}

void op_listing_print_xml(const struct op_listing *listing, FILE *out)
{
	fputs("<help_events  schemaversion=\"2.0\">\n<header ", out);
	op_xml_attribute(out, "title", listing->title);
	op_xml_attribute(out, "doc", listing->introduction);
	fputs("/>\n", out);
	op_each (listed, listing) {
		const struct op_event_description *event = listed->event;

		fputs("<event ", out);
		op_xml_attribute(out, "event_name", event->name);
		op_xml_attribute(out, "desc", listed->description);
		op_xml_number(out, "counter_mask", event->counters ?: listing->all_counters);
		if (event->extension)
			op_xml_attribute(out, "ext", event->extension);
		op_xml_number(out, "min_count", event->minimum);
		if (event->masks.count)
			print_xml_masks(&event->masks, out);
		else
			fputs("/>\n", out);
	}
	op_each (name, &listing->tracepoints) {
		fputs("<event ", out);
		op_xml_attribute(out, "event_name", *name);
		op_xml_attribute(out, "desc", "A tracepoint of the kernel");
		op_xml_number(out, "counter_mask", listing->all_counters);
		op_xml_number(out, "min_count", 1);
		fputs("/>\n", out);
	}
	fputs("</help_events>\n", out);
}
