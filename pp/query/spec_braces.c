/* Splits "COMMON { OLD } { NEW }" into the words of the two sides. */
#include "pp/query/spec.h"

#include <ctype.h>

/* Whether this is several words that were quoted as one, to hide the braces from the shell. */
static bool is_quoted_group(const char *word)
{
	auto_free char *copy = op_strdup(word);
	const char *text = op_trim(copy);

	return op_after_prefix(text, "{ ") || op_after_prefix(text, "{} ") ||
	       op_has_suffix(text, " }") || op_has_suffix(text, " {}");
}

/* Splits at blanks. Quotes keep a value with blanks together, as in since:"yesterday 14:30". */
static void add_group(struct op_words *words, const char *group)
{
	auto_buffer struct op_buffer word = { 0 };
	char quote = '\0';

	for (const char *at = group;; at++) {
		if (!*at || (!quote && isspace((unsigned char)*at))) {
			if (word.count)
				op_words_add(words, op_buffer_text(&word));
			word.count = 0;
			if (!*at)
				return;
		} else if (*at == quote) {
			quote = '\0';
		} else if (!quote && (*at == '"' || *at == '\'')) {
			quote = *at;
		} else {
			op_buffer_append(&word, at, 1);
		}
	}
}

static void open_groups(const struct op_words *typed, struct op_words *words)
{
	op_each (word, typed) {
		if (is_quoted_group(*word))
			add_group(words, *word);
		else
			op_words_add(words, *word);
	}
}

bool op_spec_is_comparison(const struct op_words *typed)
{
	auto_words struct op_words words = { 0 };

	open_groups(typed, &words);
	return op_words_contain(&words, "{") || op_words_contain(&words, "}") ||
	       op_words_contain(&words, "{}");
}

static void add_missing_words(struct op_words *words, const struct op_words *more)
{
	op_each (word, more) {
		if (!op_words_contain(words, *word))
			op_words_add(words, *word);
	}
}

int op_spec_split(const struct op_words *typed, struct op_words *old_words,
		  struct op_words *new_words, struct op_error *err)
{
	auto_words struct op_words words = { 0 };
	auto_words struct op_words old_only = { 0 };
	auto_words struct op_words new_only = { 0 };
	bool is_inside = false;
	bool is_paired = true;
	int closed = 0;

	open_groups(typed, &words);
	op_each (word, &words) {
		bool opens = strcmp(*word, "{") == 0 || strcmp(*word, "{}") == 0;
		bool closes = strcmp(*word, "}") == 0 || strcmp(*word, "{}") == 0;

		if (opens || closes) {
			is_paired &= is_inside != opens;
			is_inside = !closes;
			closed += closes;
		} else if (is_inside) {
			op_words_add(closed ? &new_only : &old_only, *word);
		} else {
			op_words_add(old_words, *word);
			op_words_add(new_words, *word);
		}
	}
	if (!is_paired || is_inside || closed != 2)
		return op_fail(err,
			       "a comparison takes two pairs of braces, each brace a word of its "
			       "own: { session:previous } { session:current }");

	/* Each side's own words come last, so they override a common word with the same tag. */
	add_missing_words(old_words, &old_only);
	add_missing_words(new_words, &new_only);
	return 0;
}
