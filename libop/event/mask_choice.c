#include "libop/event/mask_choice.h"

#include <inttypes.h>

#define SEVERAL_MASKS "multiple flags"

enum { MASKS_OFFERED = 24 };

void op_mask_choice_deinit(struct op_mask_choice *choice)
{
	op_words_deinit(&choice->names);
	op_words_deinit(&choice->modifiers);
}

void op_masks_offer(const struct op_event_description *event, struct op_error *err)
{
	const struct op_mask_set *masks = &event->masks;

	op_error_append(err, masks->count ? "; its unit masks are" : "; it has no unit masks");
	for (size_t i = 0; i < OP_MIN(masks->count, (size_t)MASKS_OFFERED); i++) {
		if (masks->items[i].name)
			op_error_append(err, "%s %s", i ? "," : "", masks->items[i].name);
		else
			op_error_append(err, "%s 0x%" PRIx64, i ? "," : "", masks->items[i].value);
	}
	if (masks->count > MASKS_OFFERED)
		op_error_append(err, " and more; see ophelp --search=%s", event->name);
}

static void add_mask(struct op_mask_choice *choice, const struct op_unit_mask *mask)
{
	choice->value |= mask->value;
	choice->flags.edge |= mask->flags.edge;
	choice->flags.invert |= mask->flags.invert;
	choice->flags.any_thread |= mask->flags.any_thread;
	choice->flags.precise |= mask->flags.precise;
	choice->flags.threshold = OP_MAX(choice->flags.threshold, mask->flags.threshold);
	choice->needs_libpfm |= mask->needs_libpfm;
	choice->description = choice->description ? SEVERAL_MASKS : mask->description;
	if (mask->name)
		op_words_add(&choice->names, mask->name);
}

/* A mask that libpfm4 added to an event from our files can be chosen only by name, not by value. */
static bool has_value(const struct op_event_description *event, const struct op_unit_mask *mask,
		      uint64_t value)
{
	return mask->value == value && mask->needs_libpfm == (event->origin == OP_FROM_LIBPFM);
}

static int choose_default(struct op_mask_choice *choice, const struct op_event_description *event,
			  struct op_error *err)
{
	const struct op_mask_set *masks = &event->masks;
	const struct op_unit_mask *found =
		masks->default_name ? op_mask_find(masks, masks->default_name) : NULL;

	if (masks->lacks_default) {
		op_error_set(err, 0, "%s needs a unit mask", event->name);
		op_masks_offer(event, err);
		return -1;
	}
	op_each (mask, masks) {
		if (!found && !mask->needs_libpfm && mask->value == masks->default_value)
			found = mask;
	}
	choice->is_default = true;
	choice->value = masks->default_value;
	if (found)
		add_mask(choice, found);
	else if (choice->value)
		choice->description = SEVERAL_MASKS;
	return 0;
}

static int choose_by_value(struct op_mask_choice *choice, const struct op_event_description *event,
			   uint64_t value, struct op_error *err)
{
	const struct op_mask_set *masks = &event->masks;
	size_t matches = 0;
	uint64_t covered = 0;

	op_each (mask, masks) {
		if (has_value(event, mask, value) && !matches++)
			add_mask(choice, mask);
		else if (has_value(event, mask, value) && mask->name)
			op_words_add(&choice->names, mask->name);
		if (!(mask->value & ~value) && !mask->needs_libpfm)
			covered |= mask->value;
	}
	if (choice->names.count > 1) {
		auto_free char *names = op_words_join(&choice->names, ", ");

		return op_fail(err, "the unit mask 0x%" PRIx64 " could be any of %s; give its name",
			       value, names);
	}
	if (matches)
		return 0;
	choice->value = value;
	choice->description = SEVERAL_MASKS;
	choice->is_default = value == masks->default_value;
	if (choice->is_default || event->origin == OP_FROM_LIBPFM ||
	    (masks->type == OP_MASK_BITMASK && covered == value))
		return 0;
	op_error_set(err, 0, "0x%" PRIx64 " is no unit mask of %s", value, event->name);
	op_masks_offer(event, err);
	return -1;
}

int op_mask_choose(struct op_mask_choice *choice, const struct op_event_description *event,
		   const struct op_event_request *request, struct op_error *err)
{
	*choice = (struct op_mask_choice){ .needs_libpfm = event->origin == OP_FROM_LIBPFM };
	op_each (word, &request->words) {
		const struct op_unit_mask *mask = op_mask_find(&event->masks, *word);

		if (mask)
			add_mask(choice, mask);
		else
			op_vector_push(&choice->modifiers,
				       op_format("%s%s", *word, strchr(*word, '=') ? "" : "=1"));
	}
	if (!choice->names.count)
		return request->mask ? choose_by_value(choice, event, request->mask, err) :
				       choose_default(choice, event, err);
	if (request->mask)
		return op_fail(err, "it has a unit mask both by name and by number; give one");
	if (choice->names.count > 1 && event->masks.type != OP_MASK_BITMASK &&
	    !choice->needs_libpfm)
		return op_fail(err, "the unit masks of %s do not combine; give one", event->name);
	choice->is_default = choice->names.count == 1 && event->masks.default_name &&
			     strcmp(choice->names.items[0], event->masks.default_name) == 0;
	return 0;
}
