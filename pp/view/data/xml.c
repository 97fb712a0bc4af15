/* OProfile's XML, schema 3.1. Its tables, which come last, are in xml_tables.c. */
#include <ctype.h>
#include <inttypes.h>

#include "libutil/xml.h"
#include "pp/analysis/threshold.h"
#include "pp/model/columns.h"
#include "pp/model/stack.h"
#include "pp/view/data/xml_tables.h"
#include "pp/view/layout.h"

struct writer {
	const struct op_profile *profile;
	const struct op_view_options *options;
	FILE *out;
	bool *is_shown; /* by symbol */
	struct op_xml_tables tables;
};

/* The rows of the whole profile, or of one thread. */
struct part {
	struct op_function_table functions;
	struct op_rows images;
};

/* The schema wants an XML name, which starts with a letter and allows few other characters. */
static void print_name_attribute(FILE *out, const char *attribute, const char *text, size_t length)
{
	fprintf(out, " %s=\"%s", attribute, length && isalpha((unsigned char)*text) ? "" : "_");
	for (size_t i = 0; i < length; i++)
		fputc(isalnum((unsigned char)text[i]) || strchr("-.", text[i]) ? text[i] : '_',
		      out);
	fputc('"', out);
}

static void print_list_attribute(FILE *out, const char *name, const struct op_words *words)
{
	auto_free char *list = op_words_join(words, ",");

	if (*list)
		op_xml_attribute(out, name, list);
}

static void print_options(const struct op_view_options *options, FILE *out)
{
	static const char *const merges[] = { "cpu", "lib", "tid", "tgid", "unitmask" };
	const struct op_query *query = options->query;
	auto_words struct op_words merged = { 0 };

	for (size_t i = 0; i < OP_COUNT_OF(merges); i++) {
		if (query->merge & (1U << i))
			op_words_add(&merged, merges[i]);
	}
	fputs("<options ", out);
	op_xml_attribute(out, "session", options->specification);
	fputs(options->show_lines ? " debuginfo=\"true\"" : "", out);
	fputs(options->details ? " details=\"true\"" : "", out);
	fputs(query->exclude_dependent ? " excludedependent=\"true\"" : "", out);
	print_list_attribute(out, "excludesymbols", &query->exclude_symbols);
	print_list_attribute(out, "imagepath", &query->image_path);
	print_list_attribute(out, "includesymbols", &query->include_symbols);
	print_list_attribute(out, "merge", &merged);
	fputs(options->ordering.reverse ? " reversesort=\"true\"" : "", out);
	fputs("/>\n", out);
}

static bool starts_event(const struct op_profile *profile, const struct op_column *column)
{
	return column == profile->columns.items || column[-1].event != column->event;
}

static void print_setup(const struct op_profile *profile, FILE *out)
{
	size_t id = 0;

	fputs("<setup>\n", out);
	op_each (column, &profile->columns) {
		const struct op_profile_event *known = &profile->events.items[column->event];

		if (!starts_event(profile, column))
			continue;
		if (op_event_is_timer(&known->event) && profile->events.count == 1) {
			fputs("<timersetup  rtcinterrupts=\"0\"/>\n", out);
			continue;
		}
		fprintf(out, "<eventsetup  id=\"%zu\"", id++);
		print_name_attribute(out, "eventname", known->event.name,
				     strlen(known->event.name));
		op_xml_number(out, "unitmask", known->event.unit_mask);
		op_xml_number(out, "setupcount", op_mean_period(known));
		fputs("/>\n", out);
	}
	fputs("</setup>\n", out);
}

static void print_classes(struct writer *writer)
{
	const struct op_profile *profile = writer->profile;
	const struct op_column *last = &profile->columns.items[profile->columns.count - 1];
	bool has_events = last->event != profile->columns.items[0].event;
	FILE *out = writer->out;
	size_t events = 0;

	if (profile->columns.count == 1)
		return;
	fputs("<classes>\n", out);
	op_each (column, &profile->columns) {
		auto_buffer struct op_buffer name = { 0 };

		events += starts_event(profile, column);
		if (column->has_value)
			op_buffer_printf(&name, "c%d", column->value);
		if (has_events || !column->has_value)
			op_buffer_printf(&name, "e%zu", events - 1);
		op_words_add(&writer->tables.classes, op_buffer_text(&name));
		fprintf(out, "<class  name=\"%s\"", op_buffer_text(&name));
		if (column->has_value)
			op_xml_number(out, "cpu", (uint32_t)column->value);
		if (has_events)
			op_xml_number(out, "event", events - 1);
		fputs("/>\n", out);
	}
	fputs("</classes>\n", out);
}

static void print_head(struct writer *writer)
{
	const struct op_profile *profile = writer->profile;
	const struct op_run *run = op_first_run(&profile->provenance);
	const char *type = *run->cpu_type ? run->cpu_type : run->architecture;
	const char *processor = strchr(type, '/') ? strchr(type, '/') + 1 : type;
	auto_free char *title = op_format("%s ", writer->options->command_line);
	FILE *out = writer->out;
	uint64_t cpus = 0;

	op_each (column, &profile->columns) {
		if (column->has_value)
			cpus = OP_MAX(cpus, (uint64_t)column->value + 1);
	}
	fputs("<?xml version=\"1.0\" ?>\n<profile  schemaversion=\"3.1\"", out);
	print_name_attribute(out, "cputype", type, strcspn(type, "/"));
	fputc('\n', out);
	print_name_attribute(out, "processor", processor, strlen(processor));
	if (cpus)
		fprintf(out, "\n separatedcpus=\"%" PRIu64 "\"", cpus);
	fprintf(out, "\n mhz=\"%g\"\n", (double)OP_MIN(run->cpu_khz, UINT64_C(999999000)) / 1000);
	op_xml_attribute(out, "title", title);
	fputs(">\n", out);
	print_options(writer->options, out);
	print_setup(profile, out);
	print_classes(writer);
	fputc('\n', out);
}

static void open_element(const struct writer *writer, const char *element, const char *name)
{
	fprintf(writer->out, "<%s ", element);
	op_xml_attribute(writer->out, "name", name);
	fputs(">\n", writer->out);
}

static const char *image_label(const struct writer *writer, const struct op_row *row)
{
	return writer->profile->images.items[row->key.image].label;
}

static void print_arcs(struct writer *writer, const char *element, struct op_rows *arcs,
		       const struct op_row *function, bool is_in_module)
{
	const struct op_ordering ordering = { .reverse = strcmp(element, "callers") == 0 };
	FILE *out = writer->out;

	op_rows_sort(arcs, writer->profile, &ordering);
	fprintf(out, "<%s>\n", element);
	op_each (arc, arcs) {
		if (is_in_module)
			open_element(writer, "module", image_label(writer, arc));
		fprintf(out, "<symbol  idref=\"%zu\"%s>\n",
			op_xml_symbol_id(&writer->tables, arc->key.symbol),
			arc->amounts == function->amounts ? " self=\"true\"" : "");
		op_xml_counts(&writer->tables, arc->amounts, false, out);
		fputs(is_in_module ? "</symbol>\n</module>\n" : "</symbol>\n", out);
	}
	fprintf(out, "</%s>\n", element);
}

static void print_symbol(struct writer *writer, struct part *part, const struct op_row *row,
			 bool is_in_module)
{
	FILE *out = writer->out;

	fprintf(out, "<symbol  idref=\"%zu\"", op_xml_symbol_id(&writer->tables, row->key.symbol));
	if (writer->options->details) {
		struct op_rows addresses = op_function_addresses(&part->functions, row);
		size_t first = op_xml_add_details(&writer->tables, row->key.symbol, &addresses);

		fprintf(out, " detaillo=\"%zu\" detailhi=\"%zu\"", first,
			first + addresses.count - 1);
	}
	fputs(">\n", out);
	if (writer->options->call_graph) {
		struct op_rows *callees = op_function_callees(&part->functions, row);

		op_vector_push(callees, *row);
		print_arcs(writer, "callers", op_function_callers(&part->functions, row), row,
			   is_in_module);
		print_arcs(writer, "callees", callees, row, is_in_module);
	}
	op_xml_counts(&writer->tables, row->amounts, false, out);
	fputs("</symbol>\n", out);
}

/* The schema allows no empty module, so the element is opened only at its first symbol. */
static void print_image(struct writer *writer, struct part *part, const struct op_row *image,
			bool is_module)
{
	struct op_rows functions =
		op_rows_within(&part->functions.rows, image, part->images.grouping);
	bool is_open = false;

	if (!is_module)
		op_xml_counts(&writer->tables, image->amounts, false, writer->out);
	op_rows_sort(&functions, writer->profile, &writer->options->ordering);
	op_each (row, &functions) {
		if (!writer->is_shown[row->key.symbol])
			continue;
		if (is_module && !is_open) {
			open_element(writer, "module", image_label(writer, image));
			op_xml_counts(&writer->tables, image->amounts, false, writer->out);
			is_open = true;
		}
		print_symbol(writer, part, row, is_module);
	}
	if (is_open)
		fputs("</module>\n", writer->out);
}

static void part_init(struct part *part, const struct op_profile *profile,
		      const struct op_view_options *options)
{
	op_function_table_build(&part->functions, profile, op_wanted_parts(options));
	op_rows_sort_by_key(&part->functions.rows);
	op_rows_coarsen(&part->images, &part->functions.rows, profile,
			OP_BY_APPLICATION | OP_BY_IMAGE);
}

static void part_deinit(struct part *part)
{
	op_function_table_deinit(&part->functions);
	op_rows_deinit(&part->images);
}

static void print_binaries(struct writer *writer)
{
	const struct op_profile *profile = writer->profile;
	op_auto(part_deinit) struct part part = { 0 };
	auto_rows struct op_rows applications = { 0 };

	part_init(&part, profile, writer->options);
	op_rows_coarsen(&applications, &part.images, profile, OP_BY_APPLICATION);
	op_rows_sort(&applications, profile, &writer->options->ordering);
	op_each (application, &applications) {
		struct op_rows images =
			op_rows_within(&part.images, application, OP_BY_APPLICATION);

		op_rows_sort(&images, profile, &writer->options->ordering);
		open_element(writer, "binary", application->key.application);
		for (int is_module = 0; is_module <= 1; is_module++) {
			op_each (image, &images) {
				if ((image_label(writer, image) != application->key.application) ==
				    is_module)
					print_image(writer, &part, image, is_module);
			}
		}
		fputs("</binary>\n", writer->out);
	}
}

/*
 * Returns a shallow copy with only the samples and arcs of one process or thread. The caller frees
 * those two vectors, and nothing else.
 */
static struct op_profile cut_to_task(const struct op_profile *profile,
				     const struct op_origin_key *task, bool whole_process)
{
	struct op_profile cut = *profile;

	memset(&cut.samples, 0, sizeof(cut.samples));
	memset(&cut.arcs, 0, sizeof(cut.arcs));
	for (size_t i = 0; i < profile->samples.count + profile->arcs.count; i++) {
		bool is_arc = i >= profile->samples.count;
		const struct op_profile_sample *sample =
			is_arc ? &profile->arcs.items[i - profile->samples.count] :
				 &profile->samples.items[i];
		const struct op_origin_key *origin = &op_sample_origin(profile, sample)->key;

		if (origin->tgid != task->tgid || (!whole_process && origin->tid != task->tid))
			continue;
		if (is_arc)
			op_vector_push(&cut.arcs, *sample);
		else
			op_vector_push(&cut.samples, *sample);
	}
	return cut;
}

/* In a call graph, a function is shown even if it only calls others. */
static bool has_shown_function(const struct writer *writer, const struct op_profile *task,
			       const struct op_profile_sample *sample)
{
	struct op_stack_iterator frame = op_stack_begin(task, sample);

	do {
		if (writer->is_shown[task->locations.items[frame.location].symbol])
			return true;
	} while (writer->options->call_graph && op_stack_next(&frame));
	return false;
}

/* Returns the application with the most samples, or NULL if no function of the task is shown. */
static const char *add_up_task(const struct writer *writer, const struct op_profile *task,
			       struct op_amount *total)
{
	auto_rows struct op_rows applications = { 0 };
	bool is_shown = false;

	op_each (sample, &task->samples) {
		op_amount_add(&total[op_sample_origin(task, sample)->column], sample->amount);
		is_shown = is_shown || has_shown_function(writer, task, sample);
	}
	op_rows_build(&applications, task, OP_BY_APPLICATION);
	op_rows_sort(&applications, task, &(struct op_ordering){ 0 });
	return is_shown ? applications.items[0].key.application : NULL;
}

static void print_thread(struct writer *writer, const struct op_profile *process,
			 const struct op_origin_key *task)
{
	struct op_profile thread = cut_to_task(process, task, false);
	auto_free struct op_amount *total = op_alloc(thread.columns.count, sizeof(*total));
	op_auto(part_deinit) struct part part = { 0 };

	if (add_up_task(writer, &thread, total)) {
		part_init(&part, &thread, writer->options);
		fprintf(writer->out, "<thread  tid=\"%d\">\n", task->tid ?: task->tgid);
		op_xml_counts(&writer->tables, total, false, writer->out);
		op_rows_sort(&part.images, &thread, &writer->options->ordering);
		op_each (image, &part.images)
			print_image(writer, &part, image, true);
		fputs("</thread>\n", writer->out);
	}
	op_vector_deinit(&thread.samples);
	op_vector_deinit(&thread.arcs);
}

static void print_process(struct writer *writer, const struct op_origin_key *tasks, size_t count)
{
	struct op_profile process = cut_to_task(writer->profile, tasks, true);
	auto_free struct op_amount *total = op_alloc(process.columns.count, sizeof(*total));
	const char *name = add_up_task(writer, &process, total);

	if (name) {
		fprintf(writer->out, "<process  pid=\"%d\"", tasks->tgid);
		op_xml_attribute(writer->out, "name", name);
		fputs(">\n", writer->out);
		op_xml_counts(&writer->tables, total, false, writer->out);
		for (size_t i = 0; i < count; i++) {
			if (i == 0 || tasks[i].tid != tasks[i - 1].tid)
				print_thread(writer, &process, &tasks[i]);
		}
		fputs("</process>\n", writer->out);
	}
	op_vector_deinit(&process.samples);
	op_vector_deinit(&process.arcs);
}

static int compare_tasks(const void *left, const void *right)
{
	const struct op_origin_key *a = left;
	const struct op_origin_key *b = right;

	return OP_COMPARE(a->tgid, b->tgid) ?: OP_COMPARE(a->tid, b->tid);
}

static void print_processes(struct writer *writer)
{
	auto_vector OP_VECTOR(struct op_origin_key) tasks = { 0 };

	op_each (origin, &writer->profile->origins)
		op_vector_push(&tasks, origin->key);
	op_vector_sort(&tasks, compare_tasks);
	for (size_t first = 0, end = 0; first < tasks.count; first = end) {
		while (end < tasks.count && tasks.items[end].tgid == tasks.items[first].tgid)
			end++;
		print_process(writer, tasks.items + first, end - first);
	}
}

/* The threshold goes by a function's samples in all applications and threads. */
static bool *choose_symbols(const struct op_profile *profile, const struct op_view_options *options)
{
	size_t columns = profile->columns.count;
	auto_free struct op_amount *amounts =
		op_alloc(profile->symbols.count, columns * sizeof(*amounts));
	bool *is_shown = op_alloc(profile->symbols.count, sizeof(*is_shown));

	op_each (sample, &profile->samples) {
		size_t symbol = op_sample_location(profile, sample)->symbol;

		op_amount_add(
			&amounts[symbol * columns + op_sample_origin(profile, sample)->column],
			sample->amount);
	}
	for (size_t i = 0; i < profile->symbols.count; i++)
		is_shown[i] = profile->symbols.items[i].is_included &&
			      !profile->symbols.items[i].is_excluded &&
			      op_any_column_reaches(profile, options->threshold,
						    &amounts[i * columns], NULL);
	return is_shown;
}

static int check_xml(const struct op_profile *profile, const struct op_view_options *options,
		     struct op_error *err)
{
	auto_free bool *is_shown = choose_symbols(profile, options);

	if (!memchr(is_shown, true, profile->symbols.count))
		return op_fail(err,
			       "no function is left, and the XML must have one; lower --threshold");
	return 0;
}

static int write_xml(const struct op_profile *profile, const struct op_view_options *options,
		     FILE *out, struct op_error *err)
{
	auto_free bool *is_shown = choose_symbols(profile, options);
	struct writer writer = {
		profile, options, out, is_shown, { .profile = profile, .options = options }
	};
	bool has_threads = false;

	(void)err;
	op_each (origin, &profile->origins)
		has_threads |= origin->key.flags & OP_CONTEXT_HAS_THREAD;
	print_head(&writer);
	if (has_threads)
		print_processes(&writer);
	else
		print_binaries(&writer);
	op_xml_print_tables(&writer.tables, out);
	fputs("</profile>\n", out);
	op_xml_tables_deinit(&writer.tables);
	return 0;
}

const struct op_view op_xml_view = {
	.format = "xml",
	.suffixes = { ".xml" },
	.columns = OP_COLUMNS_BY_EVENT_AND_CPU,
	.traits =
		OP_TAKES_DETAILS | OP_TAKES_CALL_GRAPH | OP_TAKES_ORDER | OP_SHOWS_BYTES_IN_DETAILS,
	.check = check_xml,
	.write = write_xml,
};
