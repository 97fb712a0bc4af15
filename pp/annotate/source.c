#include "pp/annotate/source.h"

#include <fnmatch.h>

#include "libutil/directory.h"
#include "libutil/escape.h"
#include "libutil/log.h"
#include "libutil/path.h"
#include "pp/annotate/lines.h"

/* Walks the notes of a file. */
struct printer {
	struct op_annotator *annotator;
	const struct op_source_file *source; /* or NULL */
	const struct op_line_note *note;
	const struct op_line_note *end;
	struct op_amount *sum;
};

/* Consumes the next notes for this line and function. Returns their sum, or NULL without any. */
static const struct op_amount *take(struct printer *printer, unsigned number, const char *function)
{
	size_t columns = printer->annotator->profile->columns.count;
	const struct op_line_note *first = printer->note;

	memset(printer->sum, 0, columns * sizeof(*printer->sum));
	for (; printer->note < printer->end && printer->note->number == number &&
	       printer->note->function == function;
	     printer->note++)
		op_amounts_add(printer->sum, printer->note->amounts, columns);
	return printer->note == first ? NULL : printer->sum;
}

static void print_line(struct printer *printer, unsigned number)
{
	const struct op_annotator *annotator = printer->annotator;
	const char *text = op_source_text(printer->source, number);
	const struct op_amount *amounts = take(printer, number, NULL);

	op_annotator_begin_line(annotator, amounts);
	if (text)
		op_annotator_text(annotator, text);
	else
		fprintf(annotator->out, "/* line %u */", number);
	op_annotator_end_colour(annotator, amounts);
	while (printer->note < printer->end && printer->note->number == number) {
		const char *function = printer->note->function;

		op_annotator_total(annotator, function, take(printer, number, function));
	}
	op_annotator_end_line(annotator, NULL);
}

static void print_lines(struct printer *printer)
{
	const struct op_annotate_request *request = printer->annotator->request;
	uint64_t count = printer->source->lines.count;
	uint64_t context = request->has_context ? request->context : count;
	uint64_t next = 1;
	uint64_t last = request->has_context ? 0 : count; /* the last line wanted so far */

	while (printer->note < printer->end || next <= last) {
		uint64_t noted = printer->note < printer->end ? printer->note->number : 0;

		if (noted > count && next > last) {
			print_line(printer, (unsigned)noted);
			continue;
		}
		if (next > last && noted > next + context) {
			next = noted - context;
			op_annotator_remark(printer->annotator, "/* ... line %u */",
					    (unsigned)next);
		}
		if (noted && noted <= count && noted <= next + context)
			last = OP_MAX(last, OP_MIN(noted + context, count));
		print_line(printer, (unsigned)next++);
	}
}

static void print_total(const struct op_annotator *annotator, const char *title, const char *name,
			const struct op_amount *amounts)
{
	fprintf(annotator->out, "/* \n * %s : \"", title);
	op_print_escaped(annotator->out, name);
	fputs("\"\n * \n * ", annotator->out);
	op_annotator_counts(annotator, amounts);
	fputs("\n */\n\n", annotator->out);
}

/* This also consumes the notes of line zero, which is where DWARF puts code without a line. */
static void print_file_total(struct printer *printer, const struct op_annotated_file *file)
{
	const struct op_annotator *annotator = printer->annotator;
	const struct op_amount *unplaced = take(printer, 0, NULL);

	print_total(annotator, "Total samples for file", printer->source->path, file->amounts);
	if (unplaced) {
		fputs("<credited to line zero> ", annotator->out);
		op_annotator_begin_line(annotator, unplaced);
	}
	op_annotator_end_line(annotator, unplaced);
}

static void print_file(struct op_annotator *annotator, const struct op_annotated_file *file,
		       const struct op_source_file *source)
{
	auto_free struct op_amount *sum = op_alloc(annotator->profile->columns.count, sizeof(*sum));
	struct printer printer = { annotator, source, file->notes.items,
				   file->notes.items + file->notes.count, sum };
	struct printer at_start = printer;

	if (source->found && printer.end[-1].number > source->lines.count)
		op_log("warning: %s ends before line %u, so it is not the text that was compiled",
		       source->found, printer.end[-1].number);

	/* In a file of its own the comments come last, so that the lines keep their numbers. */
	if (annotator->request->output_dir) {
		take(&printer, 0, NULL);
		print_lines(&printer);
		print_file_total(&at_start, file);
		op_annotator_heading(annotator);
	} else {
		print_file_total(&printer, file);
		print_lines(&printer);
	}
}

static void print_lineless(struct op_annotator *annotator, const struct op_annotated_file *file)
{
	auto_free struct op_amount *sum = op_alloc(annotator->profile->columns.count, sizeof(*sum));
	struct printer printer = { annotator, NULL, file->notes.items,
				   file->notes.items + file->notes.count, sum };

	print_total(annotator, "Samples without line information in",
		    annotator->profile->images.items[file->image].label, file->amounts);
	fputc('\n', annotator->out);
	while (printer.note < printer.end) {
		const char *function = printer.note->function;

		op_annotator_begin_line(annotator, take(&printer, 0, function));
		fputs("/* ", annotator->out);
		op_print_escaped(annotator->out, function);
		fputs(" */", annotator->out);
		op_annotator_end_line(annotator, sum);
	}
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat a;
	struct stat b;

	return other && stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* The recorded path is normalized, so that it cannot lead out of the output directory. */
static int write_file(struct op_annotator *annotator, const struct op_annotated_file *file,
		      const struct op_source_file *source, struct op_error *err)
{
	auto_free char *rooted = op_normal_path(source->path);
	auto_free char *path = op_format("%s%s", annotator->request->output_dir, rooted);
	auto_free char *directory = op_strndup(path, (size_t)(op_base_name(path) - path));

	if (is_same_file(path, source->found) || is_same_file(path, source->path))
		return op_fail(err, "%s is the source itself; choose another --output-dir", path);
	if (op_make_directories(directory, 0777) < 0)
		return op_fail_os(err, errno, "cannot make %s", directory);

	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);

	annotator->out = fd < 0 ? NULL : fdopen(fd, "w");
	if (!annotator->out)
		return op_fail_os(err, errno, "cannot write %s", path);
	print_file(annotator, file, source);
	return op_finish_output(annotator->out, err) < 0 ? op_fail_within(err, "%s", path) : 0;
}

/* A glob may match the whole path, or any one component of it. */
static bool matches_any(const struct op_words *globs, const char *path)
{
	auto_free char *copy = op_strdup(path);
	const char *name = path;

	for (char *rest = copy; name; name = strsep(&rest, "/")) {
		op_each (glob, globs) {
			if (fnmatch(*glob, name, 0) == 0)
				return true;
		}
	}
	return false;
}

static bool is_wanted(struct op_annotator *annotator, const struct op_annotated_file *file)
{
	const struct op_annotate_request *request = annotator->request;
	const char *path =
		file->path ? op_source_files_path(&annotator->sources, file->path) : NULL;
	bool has_samples = false;

	for (size_t i = 0; i < annotator->profile->columns.count; i++)
		has_samples |= file->amounts[i].count > 0;

	/* A function that was asked for is shown even if all its time is in what it inlines. */
	if ((!has_samples && !request->query.include_symbols.count) ||
	    !op_annotator_reaches_threshold(annotator, file->amounts))
		return false;
	if (!path)
		return !request->include_files.count;
	return (!request->include_files.count || matches_any(&request->include_files, path)) &&
	       !matches_any(&request->exclude_files, path);
}

struct hot_line {
	const char *path;
	unsigned number;
	uint64_t weight;
};

struct hot_lines {
	OP_VECTOR_FIELDS(struct hot_line);
};

static void list_lines(const struct op_annotated_file *file, const char *path,
		       struct hot_lines *lines)
{
	struct hot_line *line = NULL;

	op_each (note, &file->notes) {
		if (note->function || !note->number || !note->amounts[0].weight)
			continue;
		if (!line || line->number != note->number)
			line = op_vector_add(lines);
		*line = (struct hot_line){ path, note->number,
					   line->weight + note->amounts[0].weight };
	}
}

static int compare_hot_lines(const void *left, const void *right)
{
	const struct hot_line *a = left;
	const struct hot_line *b = right;

	return OP_COMPARE(b->weight, a->weight) ?:
		       strcmp(a->path, b->path) ?:
						  OP_COMPARE(a->number, b->number);
}

/* Lists where to look first. Without --context the layout is OProfile's, which has no such list. */
static void print_hottest_lines(struct op_annotator *annotator,
				const struct op_annotated_files *files)
{
	enum { LINES_SHOWN = 5 };
	auto_vector struct hot_lines lines = { 0 };

	op_each (file, files) {
		if (file->path && is_wanted(annotator, file))
			list_lines(file, op_source_files_path(&annotator->sources, file->path),
				   &lines);
	}
	op_vector_sort(&lines, compare_hot_lines);
	lines.count = OP_MIN(lines.count, (size_t)LINES_SHOWN);
	fputs("/* \n * Hottest lines:\n", annotator->out);
	op_each (line, &lines) {
		fprintf(annotator->out, " * %5.1f%% ",
			op_percent(line->weight,
				   annotator->profile->columns.items[0].total.weight));
		op_print_escaped(annotator->out, line->path);
		fprintf(annotator->out, ":%u\n", line->number);
	}
	fputs(" */\n", annotator->out);
}

static int explain_no_file(const struct op_annotator *annotator,
			   const struct op_annotated_file *hottest, struct op_error *err)
{
	if (!hottest->path)
		return op_fail(err, "none of these samples has a source line, for want of debug "
				    "information; --assembly needs none");
	return op_fail(
		err,
		"--threshold, --include-file and --exclude-file leave no file; the hottest is "
		"%s, with %.2f%%",
		hottest->path,
		op_percent(hottest->amounts[0].weight,
			   annotator->profile->columns.items[0].total.weight));
}

int op_annotate_source(struct op_annotator *annotator, struct op_error *err)
{
	op_auto(op_annotated_files_deinit) struct op_annotated_files files = { 0 };
	bool is_tree = annotator->request->output_dir;
	bool has_file = false;

	op_annotated_files_build(&files, annotator->bodies, &annotator->sources);
	op_each (file, &files)
		has_file |= file->path && is_wanted(annotator, file);
	if (!has_file)
		return explain_no_file(annotator, &files.items[0], err);
	if (!is_tree)
		op_annotator_heading(annotator);
	if (!is_tree && annotator->request->has_context)
		print_hottest_lines(annotator, &files);
	op_each (file, &files) {
		if (!is_wanted(annotator, file))
			continue;

		const struct op_source_file *source =
			file->path ? op_annotator_read_source(annotator, file->path, file->image) :
				     NULL;

		if (source && is_tree && write_file(annotator, file, source, err) < 0)
			return -1;
		if (source && !is_tree)
			print_file(annotator, file, source);
		else if (!is_tree)
			print_lineless(annotator, file);
		else if (!source)
			op_log("warning: %.2f%% of the samples are in no file: they have no line "
			       "in %s",
			       op_percent(file->amounts[0].weight,
					  annotator->profile->columns.items[0].total.weight),
			       annotator->profile->images.items[file->image].label);
	}
	return 0;
}
