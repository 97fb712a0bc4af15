#include "daemon/trigger/lookup.h"

#include <inttypes.h>

#include "daemon/trigger/arch/arch.h"
#include "libop/image/lookup/function_names.h"
#include "libutil/log.h"
#include "libutil/path.h"

enum { CHOICES_SHOWN = 8 };

enum rank { IN_PROGRAM, EXPORTED_BY_LIBRARY, LOCAL_TO_LIBRARY, RANKS };

struct match {
	const struct op_loaded_file *image;
	const struct op_function *function;
};

struct matches {
	OP_VECTOR_FIELDS(struct match);
};

bool op_site_addresses_contain(const struct op_site_addresses *addresses, unsigned long address)
{
	op_each (known, addresses) {
		if (*known == address)
			return true;
	}
	return false;
}

static unsigned long address_of(const struct match *match)
{
	return (unsigned long)match->function->address + match->image->bias;
}

static const char *symbol_of(const struct match *match)
{
	return op_function_name(match->image->file, match->function);
}

static const char *file_of(const struct match *match)
{
	return op_base_name(match->image->file->path);
}

static void add_address(struct op_site_addresses *addresses, const struct match *match)
{
	if (!op_site_addresses_contain(addresses, address_of(match)))
		op_vector_push(addresses, address_of(match));
}

void op_look_up_symbol(const struct op_loaded_files *loaded, const char *symbol,
		       struct op_site_addresses *found)
{
	op_each (image, loaded) {
		op_each (function, &image->file->functions) {
			struct match match = { image, function };

			if (!function->is_indirect && strcmp(symbol_of(&match), symbol) == 0)
				add_address(found, &match);
		}
	}
}

static enum rank rank_of(const struct op_loaded_files *loaded, const struct match *match)
{
	if (match->image == loaded->items)
		return IN_PROGRAM;
	return match->function->is_local ? LOCAL_TO_LIBRARY : EXPORTED_BY_LIBRARY;
}

static void find_matches(const struct op_loaded_files *loaded, const char *name,
			 struct matches *matches)
{
	op_auto(op_wanted_name_deinit) struct op_wanted_name wanted = op_wanted_name_parse(name);

	op_each (image, loaded) {
		if (!op_wanted_name_allows(&wanted, image->file))
			continue;
		op_each (function, &image->file->functions) {
			if (op_wanted_name_matches(&wanted,
						   op_function_name(image->file, function)))
				op_vector_push(matches, ((struct match){ image, function }));
		}
	}
}

static bool is_same_function(const struct match *a, const struct match *b)
{
	if (a->image != b->image || address_of(a) == address_of(b))
		return a->image == b->image;

	/*
	 * Global symbols with the same name are symbol versions of one function. Local ones are
	 * different functions from two source files.
	 */
	if (strcmp(symbol_of(a), symbol_of(b)) == 0)
		return !a->function->is_local && !b->function->is_local;

	auto_free char *title = op_function_title(symbol_of(a));
	auto_free char *other_title = op_function_title(symbol_of(b));

	return strcmp(title, other_title) == 0;
}

static bool is_ambiguous(const struct matches *matches)
{
	op_each (a, matches) {
		op_each (b, matches) {
			if (a < b && !is_same_function(a, b))
				return true;
		}
	}
	return false;
}

/* Describes a match in a form that the user can give as a trigger. */
static char *describe(const struct op_loaded_files *loaded, const struct match *match)
{
	auto_free char *title = op_function_title(symbol_of(match));

	if (match->image != loaded->items)
		return op_format("%s:%s", file_of(match), title);
	return op_format("%s at 0x%" PRIx64, title,
			 match->function->address & ~(uint64_t)op_arch.mode_bit);
}

static void refuse_ambiguous(const struct op_loaded_files *loaded, const char *name,
			     const struct matches *matches, struct op_error *err)
{
	auto_vector struct op_site_addresses shown = { 0 };

	op_error_set(err, 0, "the trigger \"%s\" is ambiguous. It could be", name);
	op_each (match, matches) {
		if (op_site_addresses_contain(&shown, address_of(match)))
			continue;
		if (shown.count == CHOICES_SHOWN) {
			op_error_append(err, ", or others");
			break;
		}

		auto_free char *choice = describe(loaded, match);

		op_error_append(err, "%s %s", shown.count ? ", or" : "", choice);
		add_address(&shown, match);
	}
	op_error_append(err, ". Give the full name, LIBRARY:NAME, or an address in the program");
}

static void refuse_indirect(const char *name, const struct match *match, struct op_error *err)
{
	op_error_set(err, 0,
		     "\"%s\" cannot be a trigger: in %s it is an IFUNC, which only chooses one of "
		     "several implementations, and those are shared with other functions. Name the "
		     "implementation that opreport -l shows, or a function that calls it",
		     name, file_of(match));
}

/* Moves the best-ranked matches, and the clones of their functions, from rest to chosen. */
static void choose(const struct op_loaded_files *loaded, struct matches *rest,
		   struct matches *chosen)
{
	enum rank best = RANKS;
	size_t kept = 0;

	op_each (match, rest)
		best = OP_MIN(best, rank_of(loaded, match));
	op_each (match, rest) {
		if (rank_of(loaded, match) == best)
			op_vector_push(chosen, *match);
	}
	op_each (match, rest) {
		if (rank_of(loaded, match) == best)
			continue;
		if (is_same_function(match, chosen->items))
			op_vector_push(chosen, *match);
		else
			rest->items[kept++] = *match;
	}
	rest->count = kept;
}

enum op_lookup_result op_look_up_function(const struct op_loaded_files *loaded, const char *name,
					  struct op_site_addresses *found,
					  struct op_notices *notices, struct op_error *err)
{
	auto_vector struct matches others = { 0 };
	auto_vector struct matches chosen = { 0 };

	find_matches(loaded, name, &others);
	choose(loaded, &others, &chosen);
	if (!chosen.count)
		return OP_LOOKUP_ABSENT;
	op_each (match, &chosen) {
		if (match->function->is_indirect) {
			refuse_indirect(name, match, err);
			return OP_LOOKUP_REFUSED;
		}
	}
	if (is_ambiguous(&chosen)) {
		refuse_ambiguous(loaded, name, &chosen, err);
		return OP_LOOKUP_REFUSED;
	}
	op_each (match, &chosen)
		add_address(found, match);
	op_debug("the trigger \"%s\" is %s in %s, at 0x%" PRIx64, name, symbol_of(chosen.items),
		 chosen.items->image->file->path, chosen.items->function->address);
	if (others.count) {
		auto_free char *other = describe(loaded, others.items);

		op_notify(notices, OP_NOTE, "the trigger \"%s\" is the function in %s, not %s",
			  name, file_of(chosen.items), other);
	}
	return OP_LOOKUP_FOUND;
}

int op_explain_absent_function(const struct op_loaded_files *loaded, const char *name,
			       struct op_error *err)
{
	op_auto(op_wanted_name_deinit) struct op_wanted_name wanted = op_wanted_name_parse(name);
	const struct op_code_file *program = loaded->items[0].file;
	auto_words struct op_words titles = { 0 };

	op_list_near_names(&wanted, loaded, &titles);

	auto_free char *near = op_words_join(&titles, ", ");

	op_error_set(err, 0, "there is no function \"%s\" in %s%s", name, program->path,
		     loaded->count > 1 ? " or in the libraries that it starts with" : "");
	if (program->is_stripped)
		op_error_append(err, ". The program is stripped: install its debug file, or give "
				     "the function's address");
	if (titles.count)
		op_error_append(err, ". The nearest names are: %s", near);
	op_error_append(err,
			". A trigger cannot be in a function that is always inlined, or in a "
			"library from dlopen. A launcher such as env or taskset goes before %s",
			program_invocation_short_name);
	return -1;
}
