#include "libop/event/mask_file.h"

#include <ctype.h>
#include <strings.h>

#include "libop/event/tree.h"
#include "libutil/units.h"

#define EXTRA "extra:"
#define THRESHOLD "cmask="

struct heading {
	struct op_named_mask_set set;
	struct op_string_pool *strings;
	unsigned seen; /* a bitmask of the tags that were given */
};

enum { TAG_NAME, TAG_TYPE, TAG_DEFAULT, TAGS };
static const char *const tags[] = { "name", "type", "default", NULL };

void op_mask_sets_deinit(struct op_mask_sets *sets)
{
	op_each (set, sets)
		op_vector_deinit(&set->masks);
	op_vector_deinit(sets);
}

static int take_tag(void *context, int tag, char *value, struct op_error *err)
{
	struct heading *heading = context;
	struct op_mask_set *masks = &heading->set.masks;

	heading->seen |= 1U << tag;
	if (tag == TAG_NAME) {
		heading->set.name = op_string_pool_keep(heading->strings, value);
	} else if (tag == TAG_TYPE) {
		int type = op_parse_choice(value, op_mask_type_names, err);

		if (type < 0)
			return -1;
		masks->type = (enum op_mask_type)type;
	} else if (value[strspn(value, "0123456789")] && strncasecmp(value, "0x", 2) != 0) {
		masks->default_name = op_string_pool_keep(heading->strings, value);
	} else {
		return op_parse_code(value, &masks->default_value, err);
	}
	return 0;
}

static int add_set(struct op_mask_sets *sets, char *line, struct op_string_pool *strings,
		   struct op_error *err)
{
	struct heading heading = { .strings = strings };

	if (!op_parse_tags(line, tags, take_tag, &heading, err))
		return -1;
	if (heading.seen != (1U << TAGS) - 1)
		return op_fail(err,
			       "a set of unit masks needs name:NAME, type:TYPE and default:MASK");
	op_vector_push(sets, heading.set);
	sets->takes_entries = true;
	return 0;
}

static int parse_flag(const char *word, struct op_mask_flags *flags, struct op_error *err)
{
	static const char *const names[] = { "edge", "inv", "any", "pebs", "cmask=HEX", NULL };
	bool *const switches[] = { &flags->edge, &flags->invert, &flags->any_thread,
				   &flags->precise };

	if (strncasecmp(word, THRESHOLD, strlen(THRESHOLD)) == 0) {
		const char *digits = word + strlen(THRESHOLD);
		char *end;
		unsigned long threshold = strtoul(digits, &end, 16);

		if (*end || end == digits || threshold > UINT8_MAX)
			return op_fail(err, "%s: cmask is a hex number up to ff", word);
		flags->threshold = (uint8_t)threshold;
		return 0;
	}

	int flag = op_parse_choice(word, names, err);

	if (flag < 0 || (size_t)flag >= OP_COUNT_OF(switches))
		return -1;
	*switches[flag] = true;
	return 0;
}

static int add_entry(struct op_mask_set *masks, char *line, struct op_string_pool *strings,
		     struct op_error *err)
{
	auto_words struct op_words flags = { 0 };
	struct op_unit_mask mask = { 0 };

	if (op_parse_code(op_next_word(&line), &mask.value, err) < 0)
		return -1;
	line = op_trim(line);
	if (strncasecmp(line, EXTRA, strlen(EXTRA)) == 0) {
		op_words_add_list(&flags, op_next_word(&line) + strlen(EXTRA));

		const char *name = op_next_word(&line);

		if (!name)
			return op_fail(err, "the mask's name must follow " EXTRA "FLAGS");
		mask.name = op_string_pool_keep(strings, name);
	}
	op_each (flag, &flags) {
		if (parse_flag(*flag, &mask.flags, err) < 0)
			return -1;
	}
	mask.description = op_string_pool_keep(strings, op_trim(line));
	op_vector_push(masks, mask);
	return 0;
}

int op_mask_sets_add_line(struct op_mask_sets *sets, char *line, struct op_string_pool *strings,
			  struct op_error *err)
{
	/* Recognise an entry by its leading digit, since editors may change the indentation. */
	if (!isdigit((unsigned char)*line))
		return add_set(sets, line, strings, err);
	if (!sets->takes_entries)
		return op_fail(err, "a unit mask must follow a line like \"name:NAME type:TYPE "
				    "default:MASK\"");
	return add_entry(&sets->items[sets->count - 1].masks, line, strings, err);
}

static const struct op_mask_set *find_set(const struct op_mask_sets *sets, const char *name)
{
	op_each (set, sets) {
		if (strcmp(set->name, name) == 0)
			return &set->masks;
	}
	op_each (set, sets) {
		if (strcasecmp(set->name, name) == 0)
			return &set->masks;
	}
	return NULL;
}

int op_mask_sets_combine(const struct op_mask_sets *sets, const char *list,
			 struct op_mask_set *masks, struct op_error *err)
{
	auto_words struct op_words names = { 0 };

	if (strcasecmp(list, "zero") == 0)
		return 0;
	op_words_add_list(&names, list);
	op_each (name, &names) {
		const struct op_mask_set *set = find_set(sets, *name);

		if (!set || !set->count)
			return op_fail(err, "no unit_masks file has entries under \"name:%s\"",
				       *name);

		const struct op_unit_mask *by_name =
			set->default_name ? op_mask_find(set, set->default_name) : NULL;

		if (set->default_name && !by_name)
			return op_fail(err, "the default of %s, \"%s\", is none of its masks",
				       *name, set->default_name);
		masks->type = names.count > 1 ? OP_MASK_BITMASK : set->type;
		masks->default_name = by_name && names.count == 1 ? by_name->name : NULL;
		masks->default_value |= by_name ? by_name->value : set->default_value;
		op_each (mask, set)
			op_vector_push(masks, *mask);
	}
	return 0;
}
