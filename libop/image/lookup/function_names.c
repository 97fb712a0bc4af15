#include "libop/image/lookup/function_names.h"

#include <ctype.h>

#include "libop/image/demangle.h"
#include "libutil/nearest.h"
#include "libutil/path.h"

#define ABI_TAG "[abi:"

enum { NEAR_NAMES_SHOWN = 5 };

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* The last word before any arguments: "push" in "ns::Stack<int>::push(int)". */
static char *last_identifier(const char *name)
{
	const char *start = name;
	size_t length = 0;
	int depth = 0;

	for (const char *at = name; *at && *at != '(' && *at != '['; at++) {
		depth += (*at == '<') - (*at == '>');
		if (depth || !is_word_character(*at))
			continue;
		if (at != start + length)
			start = at;
		length = (size_t)(at - start) + 1;
	}
	return op_strndup(start, length);
}

struct op_wanted_name op_wanted_name_parse(const char *text)
{
	size_t length = strcspn(text, ":[(<");
	bool has_file = length && text[length] == ':' && text[length + 1] != ':';
	const char *name = has_file ? text + length + 1 : text;

	/* Mangling abbreviates operators and std:: names, so the symbol may lack the identifier. */
	bool is_abbreviated = strstr(name, "operator") || strstr(name, "std::");

	return (struct op_wanted_name){
		.file = has_file ? op_strndup(text, length) : NULL,
		.name = name,
		.identifier = is_abbreviated ? op_strdup("") : last_identifier(name),
	};
}

void op_wanted_name_deinit(struct op_wanted_name *wanted)
{
	free(wanted->file);
	free(wanted->identifier);
}

bool op_wanted_name_allows(const struct op_wanted_name *wanted, const struct op_code_file *file)
{
	if (!wanted->file)
		return true;

	const char *rest = op_after_prefix(op_base_name(file->path), op_base_name(wanted->file));

	return rest && (!*rest || *rest == '.');
}

char *op_function_title(const char *symbol)
{
	auto_free char *original = op_original_name(symbol);

	return op_demangle(original) ?: op_take(&original);
}

/* Like op_function_title, but without the parameters and the return type. */
static char *title_without_parameters(const char *symbol)
{
	auto_free char *original = op_original_name(symbol);
	char *title = strchr(original, '.') ? NULL : op_demangle_bare(original);

	return title ?: op_take(&original);
}

static const char *skip_decoration(const char *text)
{
	while (*text == ' ' || (op_after_prefix(text, ABI_TAG) && strchr(text, ']')))
		text = *text == ' ' ? text + 1 : strchr(text, ']') + 1;
	return text;
}

/* Compares two names, ignoring spaces and ABI tags. */
static bool is_spelled_alike(const char *a, const char *b)
{
	for (;; a++, b++) {
		a = skip_decoration(a);
		b = skip_decoration(b);
		if (*a != *b || !*a)
			return *a == *b;
	}
}

bool op_wanted_name_matches(const struct op_wanted_name *wanted, const char *symbol)
{
	if (!strstr(symbol, wanted->identifier))
		return false;

	auto_free char *original = op_original_name(symbol);
	auto_free char *title = op_function_title(symbol);
	auto_free char *short_title = title_without_parameters(symbol);

	return strcmp(symbol, wanted->name) == 0 || strcmp(original, wanted->name) == 0 ||
	       is_spelled_alike(title, wanted->name) || is_spelled_alike(short_title, wanted->name);
}

struct near_name {
	size_t distance;
	size_t order;
	const char *symbol;
};

static int compare_near_names(const void *left, const void *right)
{
	const struct near_name *a = left;
	const struct near_name *b = right;

	return OP_COMPARE(a->distance, b->distance) ?: OP_COMPARE(a->order, b->order);
}

/* Compares last identifiers only, to forgive a missing namespace. SIZE_MAX means no likeness. */
static size_t distance_between(const char *wanted, const char *symbol)
{
	enum { SHORTEST_TELLING_PART = 4 };
	auto_free char *title = title_without_parameters(symbol);
	auto_free char *word = last_identifier(title);
	size_t length = strlen(wanted);
	size_t tolerated = 1 + length / 4;

	if (strchr(title, '.') && strstr(title, ".cold"))
		return SIZE_MAX;
	if (strlen(word) <= length + tolerated && op_edit_distance(word, wanted) <= tolerated)
		return op_edit_distance(word, wanted);
	return length >= SHORTEST_TELLING_PART && strcasestr(word, wanted) ? strlen(word) :
									     SIZE_MAX;
}

void op_list_near_names(const struct op_wanted_name *wanted, const struct op_loaded_files *loaded,
			struct op_words *titles)
{
	auto_free char *wanted_title = title_without_parameters(wanted->name);
	auto_free char *word = last_identifier(wanted_title);
	auto_vector OP_VECTOR(struct near_name) near = { 0 };

	op_each (image, loaded) {
		op_each (function, &image->file->functions) {
			const char *symbol = op_function_name(image->file, function);
			struct near_name name = { distance_between(word, symbol), near.count,
						  symbol };

			if (name.distance == SIZE_MAX)
				continue;
			/* Rank the program's own functions ahead of those in libraries. */
			name.distance += image == loaded->items ? 0 : 2;
			op_vector_push(&near, name);
		}
	}
	op_vector_sort(&near, compare_near_names);
	for (size_t i = 0; i < near.count && titles->count < NEAR_NAMES_SHOWN; i++) {
		auto_free char *title = op_function_title(near.items[i].symbol);

		if (!op_words_contain(titles, title))
			op_words_add(titles, title);
	}
}
