#include "libop/event/probe.h"

#include <elf.h>

#include "libop/image/lookup/function_names.h"
#include "libop/image/lookup/named_file.h"
#include "libutil/file.h"

enum { MOST_SITES = 64, CHOICES_SHOWN = 8 };

struct matches {
	OP_VECTOR_FIELDS(const struct op_function *);
};

static const struct op_code_file *read_file(struct op_code_files *files, const char *name,
					    struct op_error *err)
{
	auto_free char *path = op_find_named_file(name, err);

	return path ? op_code_files_get(files, path, path, err) : NULL;
}

/* The compiler's cold part of a function is reached by a jump from the function itself. */
static bool is_entry(const char *symbol)
{
	return !strstr(symbol, ".cold");
}

/* A .part clone is entered from its function too, unless the rest of that was inlined away. */
static bool is_split_off(const char *symbol)
{
	return strstr(symbol, ".part.");
}

static void find_matches(const struct op_code_file *file, const struct op_wanted_name *wanted,
			 bool takes_parts, struct matches *matches)
{
	op_each (function, &file->functions) {
		const char *symbol = op_function_name(file, function);

		if (is_entry(symbol) && (takes_parts || !is_split_off(symbol)) &&
		    op_wanted_name_matches(wanted, symbol))
			op_vector_push(matches, function);
	}
}

static int refuse_absent(const struct op_code_file *file, const struct op_wanted_name *wanted,
			 struct op_error *err)
{
	struct op_loaded_file only = { .file = file };
	auto_words struct op_words titles = { 0 };

	op_list_near_names(wanted, &(struct op_loaded_files){ &only, 1, 1 }, &titles);

	auto_free char *near = op_words_join(&titles, ", ");

	op_error_set(err, 0, "%s has no function \"%s\"", file->path, wanted->name);
	if (titles.count)
		op_error_append(err, ". The nearest names are: %s", near);
	if (file->is_stripped)
		op_error_append(err, ". It is stripped; install its debug file");
	op_error_append(err, ". A function that is always inlined has no place for a probe");
	return -1;
}

/* Overloads are different functions. Clones, symbol versions and namesakes count as one. */
static int check_matches(const struct op_code_file *file, const struct matches *matches,
			 struct op_error *err)
{
	auto_words struct op_words titles = { 0 };

	op_each (match, matches) {
		auto_free char *title = op_function_title(op_function_name(file, *match));

		if ((*match)->is_indirect)
			return op_fail(err,
				       "%s is an IFUNC, which only chooses one of several "
				       "implementations; name the one that opreport -l shows",
				       title);
		if (titles.count < CHOICES_SHOWN && !op_words_contain(&titles, title))
			op_words_add(&titles, title);
	}
	if (titles.count == 1)
		return 0;

	auto_free char *choices = op_words_join(&titles, ", or ");

	return op_fail(err, "it could be %s; give the name with its parameters", choices);
}

static void add_site(const struct op_code_file *file, const struct op_function *function,
		     struct op_probe_sites *sites)
{
	const struct op_code_segment *segment = op_symtab_segment(&file->table, function->address);

	if (!segment)
		return;

	uint64_t offset = function->address - segment->address + segment->offset;

	op_each (known, sites) {
		if (*known == offset)
			return;
	}
	op_vector_push(sites, offset);
}

static int find_sites(const struct op_code_file *file, const char *function,
		      struct op_probe_sites *sites, struct op_error *err)
{
	op_auto(op_wanted_name_deinit) struct op_wanted_name wanted =
		op_wanted_name_parse(function);
	auto_vector struct matches matches = { 0 };

	find_matches(file, &wanted, false, &matches);
	if (!matches.count)
		find_matches(file, &wanted, true, &matches);
	if (!matches.count)
		return refuse_absent(file, &wanted, err);
	if (check_matches(file, &matches, err) < 0)
		return -1;
	op_each (match, &matches) {
		if (file->machine == EM_ARM && (*match)->address % 2)
			return op_fail(err, "it is Thumb code, in which the kernel sets no probes");
		add_site(file, *match, sites);
	}
	if (sites->count > MOST_SITES)
		return op_fail(err, "%zu functions have that name, and the limit is %d",
			       sites->count, MOST_SITES);
	return 0;
}

int op_probe_resolve(const char *name, struct op_event *event, struct op_error *err)
{
	op_auto(op_code_files_deinit) struct op_code_files files = { 0 };
	const char *rest = name + strlen(OP_PROBE_PREFIX);
	auto_free char *file_name = op_strndup(rest, strcspn(rest, ":"));
	const char *function = rest + strlen(file_name);

	if (!*file_name || !*function || !*++function)
		return op_fail(err, "write a probe as " OP_PROBE_PREFIX "FILE:FUNCTION");

	const struct op_code_file *file = read_file(&files, file_name, err);

	if (!file || find_sites(file, function, &event->setup.probe_sites, err) < 0)
		return -1;

	auto_free char *description = op_format("Calls of %s in %s", function, file->path);

	op_event_describe_traced(event, name, description);
	event->setup.probed_file = op_strdup(file->path);
	return 0;
}

int op_probes_list(const char *file_name, struct op_words *names, struct op_error *err)
{
	op_auto(op_code_files_deinit) struct op_code_files files = { 0 };
	op_auto(op_string_pool_deinit) struct op_string_pool titles = { 0 };
	const struct op_code_file *file = read_file(&files, file_name, err);

	if (!file)
		return -1;
	op_each (function, &file->functions) {
		const char *symbol = op_function_name(file, function);
		auto_free char *title = op_function_title(symbol);
		size_t known = titles.table.count;

		if (is_entry(symbol) && !function->is_indirect &&
		    op_string_pool_add(&titles, title) == known)
			op_vector_push(names, op_format(OP_PROBE_PREFIX "%s:%s", file_name, title));
	}
	op_words_sort(names);
	return 0;
}
