#include "libop/event/description.h"

#include <ctype.h>
#include <linux/perf_event.h>

const char *const op_mask_type_names[] = { "mandatory", "exclusive", "bitmask", NULL };

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool op_event_names_match(const char *a, const char *b)
{
	for (; fold(*a) == fold(*b); a++, b++) {
		if (!*a)
			return true;
	}
	return false;
}

const struct op_unit_mask *op_mask_find(const struct op_mask_set *masks, const char *name)
{
	op_each (mask, masks) {
		if (mask->name && op_event_names_match(mask->name, name))
			return mask;
	}
	return NULL;
}

void op_description_deinit(struct op_event_description *event)
{
	op_vector_deinit(&event->aliases);
	op_vector_deinit(&event->masks);
}

void op_descriptions_deinit(struct op_descriptions *events)
{
	op_each (event, events)
		op_description_deinit(event);
	op_vector_deinit(events);
}

bool op_description_is_generic(const struct op_event_description *event)
{
	return event->origin == OP_FROM_FILE && event->type != PERF_TYPE_RAW;
}

const char *op_description_spelling(const struct op_event_description *event, const char *name)
{
	if (op_event_names_match(event->name, name))
		return event->name;
	op_each (alias, &event->aliases) {
		if (strcmp(*alias, name) == 0)
			return *alias;
	}
	op_each (alias, &event->aliases) {
		if (op_event_names_match(*alias, name))
			return *alias;
	}
	return NULL;
}

struct op_event_description *op_descriptions_find(const struct op_descriptions *events,
						  const char *name)
{
	op_each (event, events) {
		if (strcmp(event->name, name) == 0)
			return event;
	}
	op_each (event, events) {
		if (op_description_spelling(event, name) &&
		    !(event->is_hidden && op_event_names_match(event->name, name)))
			return event;
	}
	return NULL;
}
